# The recorder is the same for every variant of ptview, and has no sanitizers since qemu loads a part of it.
PACKAGES_recorder := python3 qemu-user clang-19 lld-19
RECORDER := build/recorder/plugin.so build/recorder/encode
RECORDER_HEADERS := $(wildcard tests/recorder/*.h tests/recorder/*/*.h)
RECORDER_COMPILE = $(CC) $(SOURCE_FLAGS) -O2 -g -flto -pthread
TEST_TOOLS += $(RECORDER)

.PHONY: recorder
recorder: $(RECORDER)

build/recorder/plugin.so: $(wildcard tests/recorder/plugin/*.c) $(RECORDER_HEADERS)
	@mkdir -p $(@D)
	@echo CC $@
	$(RECORDER_COMPILE) -shared -fPIC -fvisibility=hidden -ftls-model=initial-exec -o $@ $(filter %.c,$^) \
		$(shell pkg-config --libs glib-2.0)

build/recorder/encode: $(wildcard tests/recorder/encoder/*.c) $(RECORDER_HEADERS)
	@mkdir -p $(@D)
	@echo CC $@
	$(RECORDER_COMPILE) -o $@ $(filter %.c,$^) $(shell pkg-config --libs glib-2.0 libelf)
