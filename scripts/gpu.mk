# make gpu-check    try this machine's GPUs; see collmark-nccl(7)
# make gpu-bundle   pack that check for a machine that has only CUDA and NCCL

GPU_KERNELS := $(BUILDDIR)/tests/gpu-kernels
NCCL_TAGS := $(BUILDDIR)/tests/nccl-tags
TEST_BUILDS += $(GPU_KERNELS) $(NCCL_TAGS)

$(GPU_KERNELS): $(patsubst %,$(OBJ)/tests/gpu/%.o,main workspace compare measure)
$(NCCL_TAGS): $(OBJ)/tests/gpu/tags.o
$(GPU_KERNELS) $(NCCL_TAGS): $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $(filter %.o,$^) $(LIBRARY) $(LDFLAGS) $(LIBS) -o $@

.PHONY: gpu-check gpu-bundle
all: $(if $(CUDA_INCLUDE),$(GPU_KERNELS))

gpu-check: all
	@BUILDDIR=$(abspath $(BUILDDIR)) NAME_SUFFIX=$(NAME_SUFFIX) scripts/gpu-check

gpu-bundle: all
	@$(if $(NCCL_INCLUDE),:,echo "The bundle needs a build with CUDA and NCCL." >&2; exit 1)
	@MPICC='$(MPICC)' NAME_SUFFIX=$(NAME_SUFFIX) scripts/gpu-bundle $(BUILDDIR)
