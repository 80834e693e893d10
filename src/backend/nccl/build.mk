# The NCCL backend. NCCL_INCLUDE is the folder of nccl.h, and empty in a build without it.

NCCL_CANDIDATES := $(if $(NCCL_HOME),$(NCCL_HOME)/include, \
  $(CUDA_INCLUDE) /usr/local/include /usr/include)
NCCL_HEADER := $(if $(CUDA_INCLUDE),$(firstword $(wildcard $(NCCL_CANDIDATES:%=%/nccl.h))))
NCCL_RELEASE := $(if $(NCCL_HEADER),$(shell \
  awk '$$2 == "NCCL_VERSION_CODE" && $$3 >= 21800 { print $$3 }' $(NCCL_HEADER)))
NCCL_INCLUDE := $(if $(NCCL_RELEASE),$(NCCL_HEADER:/nccl.h=))

NCCL_ABSENT := src/backend/nccl/absent.c
NCCL_SOURCES := $(filter-out $(NCCL_ABSENT),$(wildcard src/backend/nccl/*.c))

ifeq ($(NCCL_INCLUDE),)

SOURCES += $(NCCL_ABSENT)
TIDY_SKIP += $(NCCL_SOURCES)
LEFT_OUT += "Left out the nccl backend: $(if $(CUDA_INCLUDE),no nccl.h of 2.18 or later in $(strip \
  $(NCCL_CANDIDATES)). Install NCCL's headers or set NCCL_HOME.,it needs the cuda device.)"

else

# NCCL's folder goes first, since the toolkit's may hold another nccl.h.
NCCL_FLAGS := $(call system_headers,$(NCCL_INCLUDE) $(CUDA_INCLUDE))
SOURCES += $(NCCL_SOURCES)
BUILT += nccl
FOUND += $(NCCL_HEADER) $(NCCL_RELEASE) $(NCCL_HOME)
TIDY_FLAGS += $(NCCL_FLAGS)
$(OBJ)/src/backend/nccl/%.o: ALL_CFLAGS += $(NCCL_FLAGS) \
  $(if $(NCCL_HOME),-DBUILD_NCCL_HOME='"$(abspath $(NCCL_HOME))"')

endif
