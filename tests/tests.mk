# `make test [ONLY=word]` and `make lint`. Other fragments add what the tests need to TEST_TOOLS.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
SUPPORT := $(BUILD)/tests/libsupport.a

.PHONY: test lint lint-format lint-includes lint-scripts format

$(SUPPORT): $(call objects,$(wildcard tests/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(SUPPORT) $(CORE)
	@$(LINK) -o $@ $^ $(MODULE_LIBS)

test: $(BUILD)/ptview $(UNIT_TESTS) $(TEST_TOOLS)
	@PTVIEW_BUILD=$(BUILD) python3 tests/run.py $(ONLY)

C_FILES := $(sort $(shell find ui model unwind decode tests -name '*.[ch]' -o -name '*.cc'))
HEADERS := $(filter %.h,$(C_FILES))
lint_stamps = $(patsubst %,build/lint/%.ok,$(filter %.c %.cc,$(1)))

lint: lint-format lint-includes lint-scripts $(call lint_stamps,$(C_FILES))

lint-format:
	@clang-format-19 --dry-run -Werror $(C_FILES)

lint-includes:
	@python3 tests/check_includes.py

lint-scripts:
	@flake8 tests
	@shellcheck .ci/run $(shell find ui tests -name '*.sh' -o -name '*.bash')

build/lint/%.c.ok: %.c $(HEADERS) .clang-tidy
	@mkdir -p $(@D)
	@echo LINT $<
	@$(CC) $(SOURCE_FLAGS) -O2 -Werror -c -o /dev/null $<
	@clang-tidy-19 --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@

build/lint/%.cc.ok: %.cc .clang-tidy
	@mkdir -p $(@D)
	@echo LINT $<
	@clang-tidy-19 --quiet $< -- -std=c++17 -Wall -Wextra -Werror -fno-caret-diagnostics
	@touch $@

format:
	@clang-format-19 -i $(C_FILES)
