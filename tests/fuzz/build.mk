# make fuzz: libFuzzer on the readers, with ASan and UBSan. Its corpus grows from run to run, and
# an input that fails is left beside that.

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZ := $(BUILDDIR)/fuzz
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: fuzz
fuzz:
	@$(MAKE) --no-print-directory BUILDDIR=$(FUZZ) CC=$(FUZZ_CC) \
	  CFLAGS='$(FUZZ_FLAGS) -fsanitize=fuzzer-no-link' $(FUZZ)/fuzz-readers
	@mkdir -p $(FUZZ)/corpus
	$(FUZZ)/fuzz-readers -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=60 -verbosity=0 \
	  -print_final_stats=1 -dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZ)/ \
	  $(FUZZ)/corpus tests/fixtures/logs

$(BUILDDIR)/fuzz-readers: $(REPORT_OBJ)/tests/fuzz/readers.o $(REPORT_OBJ)/libreport.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(REPORT_LIBS) -o $@
