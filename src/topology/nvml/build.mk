# NVLink and PCIe details. NVML_INCLUDE is the folder of nvml.h, and empty in a build without it.

# The last two are where scripts/install-nvml-header puts it.
NVML_CANDIDATES := $(or $(NVML_HOME),$(CUDA_ROOT) /opt/collmark-nvml \
  $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/collmark-nvml)
NVML_INCLUDE := $(patsubst %/nvml.h,%,$(firstword $(foreach root,$(NVML_CANDIDATES), \
  $(wildcard $(root)/include/nvml.h $(root)/targets/*/include/nvml.h))))

ifeq ($(NVML_INCLUDE),)

SOURCES += src/topology/nvml/absent.c
TIDY_SKIP += src/topology/nvml/nvml_links.c
ifneq ($(CUDA_INCLUDE),)
LEFT_OUT += "Left out NVLink and PCIe details: no nvml.h. Run scripts/install-nvml-header, or set \
  NVML_HOME."
endif

else

SOURCES += src/topology/nvml/nvml_links.c
FOUND += $(NVML_INCLUDE)/nvml.h
TIDY_FLAGS += $(call system_headers,$(NVML_INCLUDE))
$(OBJ)/src/topology/nvml/%.o: ALL_CFLAGS += $(call system_headers,$(NVML_INCLUDE))

endif
