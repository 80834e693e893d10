# make gpu-check    try this machine's GPUs; see collmark-nccl(7)
# make gpu-bundle   pack that check for a machine that has only CUDA and NCCL

GPU_KERNELS := $(BUILDDIR)/tests/gpu-kernels
TEST_BUILDS += $(GPU_KERNELS)

$(GPU_KERNELS): $(patsubst %.c,$(OBJ)/%.o,$(wildcard tests/gpu/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $^ $(LDFLAGS) $(LIBS) -o $@

.PHONY: gpu-check gpu-bundle
all: $(if $(CUDA_INCLUDE),$(GPU_KERNELS))

gpu-check: all
	@BUILDDIR=$(abspath $(BUILDDIR)) NAME_SUFFIX=$(NAME_SUFFIX) scripts/gpu-check

gpu-bundle: all
	@$(if $(NCCL_INCLUDE),:,echo "The bundle needs a build with CUDA and NCCL." >&2; exit 1)
	@MPICC='$(MPICC)' NAME_SUFFIX=$(NAME_SUFFIX) scripts/gpu-bundle $(BUILDDIR)
