# What tests of concurrency link into ptview. Neither is part of a build for users.
ifeq ($(SANITIZE),thread)
VARIANT_SOURCES += tests/threads/glib_locks.c
LIBRARIES += -Wl,--export-dynamic-symbol=__tsan_default_suppressions
endif

HOLDING_PTVIEW := $(BUILD)/tests/threads/ptview
TEST_TOOLS += $(HOLDING_PTVIEW)

$(HOLDING_PTVIEW): $(call objects,tests/threads/hold.c $(UI_SOURCES) $(VARIANT_SOURCES)) $(CORE) $(RECORD_LIBRARY)
	$(LINK) -Wl,--wrap=progress_begin -o $@ $^ $(MODULE_LIBS)

# The tests that keep several threads busy, which is all that ThreadSanitizer can judge.
THREADED_TESTS := stack_index_test background_work_test random_keys_test do_not_depend threads_of_work \
	mishap_test.ProgressTest profile_a_part_test test_counter_to_hit test_finds_the_slow_request
PACKAGES_test-races = $(PACKAGES_test)

.PHONY: test-races
test-races:
	$(MAKE) --no-print-directory SANITIZE=thread ONLY='$(THREADED_TESTS)' test
