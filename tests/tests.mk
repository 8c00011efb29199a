# `make test [ONLY=word] [STRICT=1] [VARIATION=N]` and `make coverage`.
# Each tests/*/*_test.c is a program of unit tests.
PACKAGES_test = $(PACKAGES_recorder) linux-perf tmux clang-14 llvm-19 protobuf-compiler libc6-dbg dwz xz-utils \
	bolt-19 lcov
PACKAGES_coverage = $(PACKAGES_test) gcovr

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/*_test.c))
SUPPORT := $(BUILD)/tests/libsupport.a

.PHONY: test coverage

$(SUPPORT): $(call objects,$(wildcard tests/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(call objects,$(VARIANT_SOURCES)) $(SUPPORT) $(CORE)
	$(LINK) -o $@ $^ $(MODULE_LIBS)

# With ONLY=tests.screen and the like, which name Python tests, no unit tests are needed.
test: $(BUILD)/ptview $(if $(filter-out tests.%,$(or $(ONLY),all)),$(UNIT_TESTS)) $(TEST_TOOLS)
	PTVIEW_BUILD=$(BUILD) PTVIEW_TEST_VARIATION=$(VARIATION) python3 -m tests.run $(if $(STRICT),--strict) $(ONLY)

COVERAGE_REPORT := build/coverage/report
coverage:
	mkdir -p $(COVERAGE_REPORT)
	find build/coverage -name '*.gcda' -delete
	$(MAKE) --no-print-directory COVERAGE=1 test
	gcovr --root . --exclude tests/ --print-summary --txt $(COVERAGE_REPORT)/files.txt \
		--html-details $(COVERAGE_REPORT)/index.html build/coverage
	@echo "The report is $(COVERAGE_REPORT)/index.html, and files.txt beside it."
