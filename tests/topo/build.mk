TEST_BUILDS += $(TESTS)/nic-watch

$(TESTS)/nic-watch: $(OBJ)/tests/topo/nic_watch.o $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(MPICC) $(ALL_CFLAGS) $^ $(LDFLAGS) $(LIBS) -o $@
