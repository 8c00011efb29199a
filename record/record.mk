# The recorder is part of ptview. The runtime, which runs inside traced processes, is a program of its own that
# ptview carries as data.
RUNTIME := build/runtime/ptview-runtime

RECORD_SOURCES := $(filter-out record/runtime/%,$(call sources,record))
RECORD_LIBRARY := $(BUILD)/librecord.a

$(BUILD)/ptview: $(RECORD_LIBRARY)

$(RECORD_LIBRARY): $(call objects,$(RECORD_SOURCES)) $(BUILD)/record/software/runtime_bytes.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/record/software/runtime_bytes.o: record/software/runtime_bytes.S $(RUNTIME)
	@mkdir -p $(@D)
	@echo AS $<
	@$(CC) -DRUNTIME_PATH='"$(RUNTIME)"' -c -o $@ $<
