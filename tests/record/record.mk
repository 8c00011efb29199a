$(BUILD)/tests/record/pack_test: $(RECORD_LIBRARY)
