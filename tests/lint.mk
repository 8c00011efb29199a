# `make lint` and `make format`. `make build/lint/FILE.c.ok` lints one file.
PACKAGES_lint := python3 clang-format-19 clang-tidy-19 libclang-rt-19-dev flake8 shellcheck
PACKAGES_format := clang-format-19

C_FILES := $(sort $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cc'))
LINT_STAMPS := $(patsubst %,build/lint/%.ok,$(filter %.c %.cc,$(C_FILES)))

.PHONY: lint lint-format lint-includes lint-scripts format

lint: lint-format lint-includes lint-scripts $(LINT_STAMPS)

lint-format:
	clang-format-19 --dry-run -Werror $(C_FILES)

lint-includes:
	python3 tests/check_includes.py

lint-scripts:
	flake8 $(CODE_FOLDERS)
	shellcheck .ci/run $(shell find $(CODE_FOLDERS) -name '*.sh' -o -name '*.bash')

# The compiler lists each file's headers, so a changed header lints only the files that include it.
build/lint/%.c.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@echo LINT $<
	$(CC) $(SOURCE_FLAGS) -O2 -Werror -MMD -MP -MF $@.d -MT $@ -c -o /dev/null $<
	clang-tidy-19 --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@

build/lint/%.cc.ok: %.cc .clang-tidy
	@mkdir -p $(@D)
	@echo LINT $<
	$(CXX) -std=c++17 -MM -MP -MF $@.d -MT $@ $<
	clang-tidy-19 --quiet $< -- -std=c++17 -Wall -Wextra -Werror -fno-caret-diagnostics
	@touch $@

format:
	clang-format-19 -i $(C_FILES)
