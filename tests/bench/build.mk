# What scripts/bench compares collmark with.
TEST_BUILDS += $(TESTS)/bare-loop $(TESTS)/libidle.so

$(TESTS)/bare-loop: tests/bench/bare_loop.c $(SETTINGS)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(MPICC) $(ALL_CFLAGS) $< $(LDFLAGS) -o $@

$(TESTS)/libidle.so: tests/bench/idle.c src/include/collmark/backend.h $(SETTINGS)
	@echo "  CC  $<"
	@$(COMPILE_PLUGIN)
