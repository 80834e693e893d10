# Built as an outside author would build it: the plain compiler and the public header, no MPI.
SHM_PLUGIN := $(BUILDDIR)/plugins/libcollmark-shm.so
SHM_OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(wildcard src/plugins/shm/*.c))
PLUGINS += $(SHM_PLUGIN)
BUILT += shm

$(SHM_OBJECTS): $(OBJ)/%.o: %.c $(SETTINGS)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -std=c11 -pthread $(WARNINGS) -Isrc/include $(filter -D%,$(INCLUDES)) -fPIC \
	  -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(SHM_PLUGIN): $(SHM_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) -shared -pthread $(CFLAGS) $^ $(LDFLAGS) -o $@
