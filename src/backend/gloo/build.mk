# A plug-in, so that the programs link neither Gloo nor C++. GLOO_HOME is an installed Gloo's prefix.
GLOO_SOURCES := $(wildcard src/backend/gloo/*.cpp)
GLOO_OBJECTS := $(GLOO_SOURCES:%.cpp=$(OBJ)/%.o)
GLOO_PLUGIN := $(BUILDDIR)/plugins/libcollmark-gloo.so

ifdef GLOO_HOME
GLOO_LIBRARY := $(abspath $(firstword \
  $(wildcard $(foreach suffix,so a,$(GLOO_HOME)/lib*/libgloo.$(suffix) $(GLOO_HOME)/lib/*/libgloo.$(suffix)))))
GLOO_FOUND := $(and $(wildcard $(GLOO_HOME)/include/gloo/config.h),$(GLOO_LIBRARY))
# Naming /usr/include again would break the C++ library's #include_next.
GLOO_FLAGS := $(addprefix -isystem ,$(filter-out /usr/include,$(abspath $(GLOO_HOME)/include)))
GLOO_LIBS := $(GLOO_LIBRARY) -Wl,-rpath,$(dir $(GLOO_LIBRARY))
GLOO_ABSENT := "No gloo backend: GLOO_HOME=$(GLOO_HOME) lacks include/gloo or lib/libgloo."
else
GLOO_FOUND := $(shell $(CXX) $(CPPFLAGS) -E -x c++ -include gloo/config.h /dev/null >/dev/null 2>&1 \
                && echo system)
GLOO_FLAGS :=
GLOO_LIBS := -lgloo
GLOO_ABSENT := "No gloo backend: install a C++ compiler and Gloo (Debian: g++ libgloo-dev), or set GLOO_HOME."
endif

ifeq ($(GLOO_FOUND),)
LEFT_OUT += $(GLOO_ABSENT)
TIDY_SKIP += $(GLOO_SOURCES)
else
PLUGINS += $(GLOO_PLUGIN)
BUILT += gloo
FOUND += gloo=$(GLOO_FOUND)
TIDY_FLAGS += $(GLOO_FLAGS)

# Gloo's reducers are templates, so their speed is decided here.
$(OBJ)/src/backend/gloo/reducers.o: ALL_CXXFLAGS += -O3

$(GLOO_OBJECTS): $(OBJ)/%.o: %.cpp $(SETTINGS)
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) $(ALL_CXXFLAGS) $(GLOO_FLAGS) -fPIC -MMD -MP -c $< -o $@

# nodelete: after a failure its threads are still running, so its code must stay mapped.
$(GLOO_PLUGIN): $(GLOO_OBJECTS) src/backend/gloo/exports.map
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CXX) -shared -pthread $(CXXFLAGS) $(GLOO_OBJECTS) -Wl,-z,nodelete \
	  -Wl,--version-script=src/backend/gloo/exports.map $(LDFLAGS) $(GLOO_LIBS) -o $@
endif
