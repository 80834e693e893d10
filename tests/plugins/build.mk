# The driver lies beside tests/matrix, from where it finds the shipped plug-ins.
PLUGIN_TESTS := $(BUILDDIR)/tests
PLUGIN_FLAWS := no_symbol future_abi no_size incomplete
TEST_BUILDS += $(PLUGIN_TESTS)/driver $(PLUGIN_TESTS)/libfaulty.so $(PLUGIN_TESTS)/libqueueing.so \
               $(PLUGIN_TESTS)/rigged-replay $(PLUGIN_FLAWS:%=$(PLUGIN_TESTS)/libmalformed-%.so)
COMPILE_PLUGIN = mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC $< $(LDFLAGS) -o $@

$(PLUGIN_TESTS)/driver: $(OBJ)/tests/plugins/driver.o $(OBJ)/tests/plugins/scenarios.o $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $^ $(LDFLAGS) $(LIBS) -o $@

$(PLUGIN_TESTS)/rigged-replay: $(OBJ)/tests/plugins/rigged_replay.o $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $^ $(LDFLAGS) -Wl,--wrap=backend_load,--wrap=clock_gettime $(LIBS) -o $@

$(PLUGIN_TESTS)/libfaulty.so $(PLUGIN_TESTS)/libqueueing.so: $(PLUGIN_TESTS)/lib%.so: \
    tests/plugins/%.c tests/plugins/wrapping.h src/include/collmark/backend.h $(SETTINGS)
	@echo "  CC  $<"
	@$(COMPILE_PLUGIN) -ldl

$(PLUGIN_TESTS)/libmalformed-%.so: tests/plugins/malformed.c src/include/collmark/backend.h $(SETTINGS)
	@$(COMPILE_PLUGIN) -D$*
