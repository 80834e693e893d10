# The targets for working on collmark. This comes last, when every part has added to the lists.

.PHONY: test-builds mpich-build simgrid-build check check-full lint tidy bench man format

test-builds: all $(TEST_BUILDS) mpich-build simgrid-build

# With no CUDA and no Gloo, which tests such a build too.
mpich-build:
	@! command -v mpicc.mpich >/dev/null || $(MAKE) --no-print-directory MPICC=mpicc.mpich \
	  BUILDDIR=$(TESTS)/mpich CUDA_HOME=/nonexistent GLOO_HOME=/nonexistent NAME_SUFFIX= \
	  all $(addprefix $(TESTS)/mpich/tests/,libinject.so bare-mpi) >/dev/null

# For scripts/simulated-cluster. SimGrid loads a copy of the program for each rank, so it is small.
# smpicc forces <getopt.h> on every file, and its `struct option` is not ours.
simgrid-build:
	@! command -v smpicc >/dev/null || $(MAKE) --no-print-directory MPICC=smpicc \
	  BUILDDIR=$(TESTS)/simgrid CUDA_HOME=/nonexistent GLOO_HOME=/nonexistent NAME_SUFFIX= \
	  NVML_HOME=/nonexistent CPPFLAGS='-DCOLLMARK_SIMULATED -DSMPI_NO_OVERRIDE_MALLOC -D_GETOPT_H' \
	  CFLAGS=-O1 VECTORISE='-fopenmp-simd -ffp-contract=off' LDFLAGS=-s \
	  $(TESTS)/simgrid/all_reduce_perf \
	  $(patsubst $(BUILDDIR)/%,$(TESTS)/simgrid/%,$(filter %-diagnose,$(LAUNCHED))) >/dev/null

check: test-builds
	@BUILDDIR=$(abspath $(BUILDDIR)) tests/run tests/*.bats

check-full: test-builds
	@BUILDDIR=$(abspath $(BUILDDIR)) tests/run tests/*.bats tests/full/*.bats

bench: all $(TEST_BUILDS)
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

lint:
	@echo "  clang-format" && clang-format --dry-run -Werror $(CODE)
	@echo "  shellcheck" && shellcheck -x $(SHELL_SCRIPTS)
	@echo "  mandoc" && mandoc -Tlint -Wwarning $(MANUAL)
	@$(MAKE) --no-print-directory WERROR=1 test-builds tidy

tidy: $(TIDY_STAMPS)

$(BUILDDIR)/lint/%.tidy: % .clang-tidy $(filter %.h %.hpp,$(CODE))
	@mkdir -p $(@D)
	@echo "  clang-tidy $<"
	@clang-tidy --quiet $< -- -std=$(if $(filter %.c,$<),c11,c++17) $(INCLUDES) $(PACKAGE_FLAGS) \
	  $(MPI_HEADERS) $(TIDY_FLAGS) -fopenmp-simd -DPROGRAM_COLLECTIVE='"reduce"' >$@.log 2>&1 || \
	  { cat $@.log; exit 1; }
	@touch $@
