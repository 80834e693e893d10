# The targets for working on collmark. This comes last, when every part has added to the lists.

.PHONY: own-builds test-builds mpich-build simgrid-build sanitized-build sanitized-test-builds \
  aarch64-build check check-full lint tidy bench man format

COMMA := ,

own-builds: all $(TEST_BUILDS)
test-builds: own-builds mpich-build simgrid-build sanitized-build aarch64-build

# $(call variant,NAME) starts a build of its own in $(TESTS)/NAME, and in_variant names files there.
variant = $(MAKE) --no-print-directory BUILDDIR=$(TESTS)/$1 NAME_SUFFIX=
in_variant = $(patsubst $(BUILDDIR)/%,$(TESTS)/$1/%,$(2:%_perf$(NAME_SUFFIX)=%_perf))
BARE := CUDA_HOME=/nonexistent NVML_HOME=/nonexistent GLOO_HOME=/nonexistent
OTHER_CC = $(if $(shell command -v clang),clang,$(CC))

# The other compiler and the other MPI, with no CUDA and no Gloo.
mpich-build:
	+@! command -v mpicc.mpich >/dev/null || MPICH_CC='$(OTHER_CC)' $(call variant,mpich) $(BARE) \
	  CC='$(OTHER_CC)' MPICC=mpicc.mpich CFLAGS=-O1 \
	  all $(addprefix $(TESTS)/mpich/tests/,libinject.so bare-mpi) >/dev/null

# For scripts/simulated-cluster. SimGrid loads a copy of the program for each rank, so it is small.
# smpicc forces <getopt.h> on every file, and its `struct option` is not ours.
simgrid-build:
	+@! command -v smpicc >/dev/null || $(call variant,simgrid) $(BARE) MPICC=smpicc \
	  CPPFLAGS='-DCOLLMARK_SIMULATED -DSMPI_NO_OVERRIDE_MALLOC -D_GETOPT_H' \
	  CFLAGS=-O1 VECTOR_LEVEL=-O1 LDFLAGS=-s $(call in_variant,simgrid, \
	  $(BUILDDIR)/all_reduce_perf $(filter %-diagnose,$(LAUNCHED)) $(TESTS)/simulated-fault) >/dev/null

# Under ASan and UBSan. The GPU's kernels are not instrumented, so this build's serve, and so
# does the stand-in's translation of them.
SANITIZE := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
HAS_SANITIZERS = echo 'int main(void) { return 0; }' | $(CC) $(SANITIZE) -x c - -o /dev/null 2>/dev/null
SANITIZED_KERNELS := $(call in_variant,sanitized,$(KERNEL_IMAGE))
SANITIZED_STANDIN_KERNELS := $(call in_variant,sanitized,$(STANDIN_KERNELS))
SANITIZED = $(call variant,sanitized) CFLAGS='$(SANITIZE)' CXXFLAGS='$(SANITIZE)' VECTOR_LEVEL=-Og \
  LDFLAGS='$(SANITIZE)' $(addprefix --assume-old=,$(SANITIZED_KERNELS) $(SANITIZED_STANDIN_KERNELS))

$(SANITIZED_KERNELS): $(KERNEL_IMAGE)
	@install -D -m 644 $< $@
	@rm -f $(@D)/image.o

$(SANITIZED_STANDIN_KERNELS): $(STANDIN_KERNELS)
	@install -D -m 644 $< $@
	@rm -f $(call in_variant,sanitized,$(STANDIN)/libstandin-kernels.so)

sanitized-build: $(SANITIZED_KERNELS)
	+@! $(HAS_SANITIZERS) || $(SANITIZED) \
	  $(call in_variant,sanitized,$(PROGRAMS) $(SHM_PLUGIN) $(TESTS)/libinject.so) >/dev/null

sanitized-test-builds: sanitized-build $(SANITIZED_STANDIN_KERNELS)
	+@! $(HAS_SANITIZERS) || $(SANITIZED) own-builds >/dev/null

# The checker is the one part with code for each kind of processor.
AARCH64_CC := aarch64-linux-gnu-gcc
aarch64-build:
	+@! command -v $(AARCH64_CC) >/dev/null || $(call variant,aarch64) $(BARE) MPICC=$(AARCH64_CC) \
	  CFLAGS=-O2 $(patsubst %.c,$(TESTS)/aarch64/obj/%.o,$(wildcard src/verify/*.c) \
	  src/util/host/instruction_set.c src/backend/common/arithmetic.c) >/dev/null

# ALL_VARIANTS=1 adds the builds for SimGrid, the sanitizers and aarch64, and their tests.
check: $(if $(ALL_VARIANTS),test-builds,own-builds mpich-build)
	@BUILDDIR=$(abspath $(BUILDDIR)) TEST_TAGS='!slow$(if $(ALL_VARIANTS),,$(COMMA)!variant)' \
	  tests/run tests/*.bats

# The suites that make builds, or run other builds, have nothing to show the sanitizers.
SANITIZED_SUITES := $(filter-out $(patsubst %,tests/%.bats,builds install product ptx simulated), \
  $(wildcard tests/*.bats))

check-full: test-builds sanitized-test-builds
	@BUILDDIR=$(abspath $(BUILDDIR)) tests/run tests/full/*.bats tests/*.bats \
	  $(SANITIZED_SUITES:%=sanitized:%)

bench: own-builds simgrid-build
	@BUILDDIR=$(abspath $(BUILDDIR)) scripts/bench $(FIGURES)

# Rewrites the manual's lists of flags from the option tables.
man: $(PROGRAMS)
	scripts/list-flags $(BUILDDIR) man/*.1

CODE_FOLDERS := src collectives bench report tests
CODE = $(shell find $(CODE_FOLDERS) -regex '.*\.\(c\|h\|cpp\|hpp\|cu\)')
SHELL_SCRIPTS = $(shell grep -rlE '^\#!.*(bash|bats|/sh)|^\# shellcheck shell' .ci scripts tests)
TIDY_STAMPS := $(patsubst %,$(BUILDDIR)/lint/%.tidy,$(filter-out $(TIDY_SKIP), \
  $(shell find $(CODE_FOLDERS) -name '*.c' -o -name '*.cpp')))
MPI_HEADERS = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

format:
	@clang-format -i $(CODE)

# The kernels take longest, so they start first; with the settings unwritten they would start last.
lint:
	@echo "  clang-format" && clang-format --dry-run -Werror $(CODE)
	@echo "  shellcheck" && shellcheck -x $(SHELL_SCRIPTS)
	@echo "  mypy" && mypy --strict --no-error-summary --cache-dir $(BUILDDIR)/lint/mypy \
	  $(PTX_TRANSLATOR)
	@echo "  mandoc" && mandoc -Tlint -Wwarning $(MANUAL)
	@$(MAKE) --no-print-directory WERROR=1 $(SETTINGS)
	@$(MAKE) --no-print-directory WERROR=1 $(KERNEL_IMAGE) test-builds tidy

tidy: $(TIDY_STAMPS)

$(BUILDDIR)/lint/%.tidy: % .clang-tidy $(filter %.h %.hpp,$(CODE))
	@mkdir -p $(@D)
	@echo "  clang-tidy $<"
	@clang-tidy --quiet $< -- -std=$(if $(filter %.c,$<),c11,c++17) $(INCLUDES) $(PACKAGE_FLAGS) \
	  $(MPI_HEADERS) $(TIDY_FLAGS) -fopenmp-simd -DPROGRAM_COLLECTIVE='"reduce"' >$@.log 2>&1 || \
	  { cat $@.log; exit 1; }
	@touch $@
