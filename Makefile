# make            build the programs into $(BUILDDIR)
# make check      run the tests; check-full adds the exhaustive ones
# make lint       formatters, analysers and a build with -Werror
# make bench      measure collmark itself
# make install    into $(DESTDIR)$(PREFIX); uninstall takes it away
# make dist, deb  a source tarball and a Debian package, in $(BUILDDIR)

VERSION := 0.1.0
BUILDDIR ?= build
PREFIX ?= /usr/local
NAME_SUFFIX ?=
# MPI=0 builds with no MPI at all.
ifeq ($(MPI),0)
override MPICC := $(CC)
MPI_SOURCES := src/backend/mpi/absent.c src/runtime/transport/mpi_absent.c
else
MPI_SOURCES := $(filter-out %/absent.c,$(wildcard src/backend/mpi/*.c)) \
  src/runtime/transport/mpi_transport.c
endif
MPICC ?= $(if $(MPI_HOME),$(firstword $(wildcard $(MPI_HOME)/bin/mpicc) mpicc),mpicc)
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(if $(WERROR),-Werror)
INCLUDES := -I. -Isrc -Isrc/include -D_GNU_SOURCE -DCOLLMARK_VERSION='"$(VERSION)"'
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(INCLUDES) $(PACKAGE_FLAGS) $(CPPFLAGS) $(CFLAGS)
ALL_CXXFLAGS = -std=c++17 -pthread $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CXXFLAGS)
PACKAGE_FLAGS := $(shell pkg-config --cflags hwloc jansson 2>/dev/null)
LIBS := $(shell pkg-config --libs hwloc jansson 2>/dev/null || echo -lhwloc -ljansson) \
        -pthread -ldl -lm
# An MPI from conda brings GNU libiconv, whose header then hides the C library's.
LIBS += $(shell $(MPICC) $(CPPFLAGS) -dM -E -include iconv.h -x c /dev/null 2>/dev/null | \
          grep -q _LIBICONV_VERSION && echo -liconv)

OBJ := $(BUILDDIR)/obj
LIBRARY := $(OBJ)/libcollmark.a
SETTINGS := $(OBJ)/settings
COLLECTIVES := $(shell sed -n 's/^COLLECTIVE(\(.*\))/\1/p' collectives/registry.def)
PERF_PROGRAMS := $(COLLECTIVES:%=$(BUILDDIR)/%_perf$(NAME_SUFFIX))
LAUNCHED := $(patsubst bench/%/main.c,$(BUILDDIR)/collmark-%, \
              $(filter-out bench/perf/%,$(wildcard bench/*/main.c)))
PROGRAMS := $(PERF_PROGRAMS) $(LAUNCHED)

# Each build.mk adds to these.
folders_of = $(wildcard $(1:%=%/*.c) $(1:%=%/*/*.c))
OFFLINE_SOURCES := $(call folders_of,src/util collectives $(filter-out report/tool,$(wildcard report/*)))
SOURCES := $(OFFLINE_SOURCES) $(filter-out %/main.c,$(call folders_of,$(wildcard bench/*))) \
  $(MPI_SOURCES) $(filter-out src/runtime/transport/mpi_%,$(wildcard $(patsubst %,src/%/*.c, \
    runtime runtime/transport verify device topology backend backend/common backend/layers)))
OBJECTS :=      # for the library, made by rules of their own
PLUGINS :=
TEST_BUILDS :=
TIDY_FLAGS :=   # what clang-tidy needs beyond the common flags
TIDY_SKIP :=    # sources that need headers which this machine lacks
FOUND :=        # whatever, when it changes, calls for a rebuild
BUILT := $(if $(filter 0,$(MPI)),,mpi)
LEFT_OUT :=     # quoted sentences

.PHONY: all clean src.build src.clean FORCE
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

-include src/device/cuda/build.mk src/backend/nccl/build.mk src/topology/nvml/build.mk
-include src/backend/gloo/build.mk $(wildcard src/plugins/*/build.mk) report/tool/build.mk
-include tests/build.mk tests/standin/build.mk scripts/gpu.mk scripts/install.mk
-include scripts/develop.mk

all: $(PROGRAMS) $(PLUGINS)
	@echo "Built $(words $(PROGRAMS)) programs in $(BUILDDIR)/ with the backends: $(strip $(BUILT))"
	@for sentence in $(LEFT_OUT); do echo "$$sentence"; done

# Rewritten only when it changes, so that other flags or another MPI rebuild everything.
SETTINGS_TEXT := $(MPICC) $(CC) $(CXX) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) $(FOUND)
$(SETTINGS): FORCE
	@command -v $(firstword $(MPICC)) >/dev/null || \
	  { echo "No $(MPICC): run scripts/quickstart, set MPICC or MPI_HOME, or build with MPI=0." >&2; exit 1; }
	@mkdir -p $(@D)
	@echo '$(SETTINGS_TEXT)' | cmp -s - $@ || echo '$(SETTINGS_TEXT)' >$@

# These loops are written for the vectoriser, and their arithmetic must not be fused. There are
# hundreds of them: GCC's -O3, vector epilogues or full debug data would triple the build time.
VECTOR_LEVEL ?= -O2
VECTORISE := $(VECTOR_LEVEL) -g1 -ftree-vectorize -fopenmp-simd -ffp-contract=off \
  -fno-trapping-math \
  $(shell $(MPICC) -dM -E -x c /dev/null 2>/dev/null | grep -q __clang__ || \
          echo -fvect-cost-model=dynamic -fno-tree-loop-distribute-patterns --param vect-epilogues-nomask=0)
$(OBJ)/src/verify/%.o $(OBJ)/src/backend/common/arithmetic.o: ALL_CFLAGS += $(VECTORISE)

$(OBJ)/%.o: %.c $(SETTINGS)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(MPICC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(SOURCES:%.c=$(OBJ)/%.o) $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(PERF_PROGRAMS): $(BUILDDIR)/%_perf$(NAME_SUFFIX): bench/perf/main.c $(LIBRARY)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) -DPROGRAM_COLLECTIVE='"$*"' $^ $(LDFLAGS) $(LIBS) -o $@

$(LAUNCHED): $(BUILDDIR)/collmark-%: bench/%/main.c $(LIBRARY)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $^ $(LDFLAGS) $(LIBS) -o $@

# As nccl-tests names them.
src.build: all
src.clean: clean

clean:
	rm -rf $(OBJ) $(PROGRAMS) $(addprefix $(BUILDDIR)/,plugins tests lint) $(TARBALL) \
	  $(BUILDDIR)/collmark_*.deb $(BUILDDIR)/collmark-gpu.tar.* $(BUILDDIR)/quickstart.*

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
