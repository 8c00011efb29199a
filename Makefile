# `make` builds ./ptview. SANITIZE=1 and COVERAGE=1 build in their own folders under build/.
VERSION := 0.1.0

PACKAGES := build-essential pkg-config libipt-dev libelf-dev libdw-dev libcapstone-dev libglib2.0-dev \
	libjson-c-dev libzstd-dev zlib1g-dev libiberty-dev libncurses-dev \
	python3 qemu-user linux-perf tmux clang-19 clang-14 lld-19 llvm-19 libclang-rt-19-dev protobuf-compiler sqlite3 \
	libc6-dbg clang-format-19 clang-tidy-19 flake8 shellcheck
MODULES := glib-2.0 libelf libdw capstone json-c libzstd zlib ncursesw

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

ifdef SANITIZE
BUILD := build/sanitize
VARIANT_FLAGS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else ifdef COVERAGE
BUILD := build/coverage
VARIANT_FLAGS := -O0 --coverage -fprofile-update=atomic
else
BUILD := build/default
endif

# Asked for at first use, so that `make deps demo` sees the packages that it has just installed.
MODULE_FLAGS = $(eval MODULE_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%, \
	$(shell pkg-config --cflags $(MODULES)))))$(MODULE_FLAGS)
MODULE_LIBS = $(shell pkg-config --libs $(MODULES)) -lipt -liberty -lm
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DPTVIEW_VERSION='"$(VERSION)"' -I. $(MODULE_FLAGS) $(CPPFLAGS) $(WARNINGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(CFLAGS) $(VARIANT_FLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -pthread

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
CORE_SOURCES := $(call sources,model unwind decode)
UI_SOURCES := $(call sources,ui)
CORE := $(BUILD)/libptview.a

.PHONY: all deps clean
.DELETE_ON_ERROR:
.SECONDARY:

all: ptview

ptview: $(BUILD)/ptview
	cp -f $< $@

$(BUILD)/ptview: $(call objects,$(UI_SOURCES)) $(CORE)
	$(LINK) -o $@ $^ $(MODULE_LIBS)

$(CORE): $(call objects,$(CORE_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo CC $<
	@$(COMPILE) -c -o $@ $<

# The compiler would turn the inner loop's tests back into a jump table.
$(BUILD)/decode/pt/flow_fast_path.o: VARIANT_FLAGS += -fno-jump-tables

# With `deps` among the goals, the others must wait for it even under -j.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
deps:
	@if [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(PACKAGES) 2>&1 | sort -u)" != installed ]; then \
		$(AS_ROOT) apt-get update && \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(PACKAGES); \
	fi

clean:
	rm -rf build ptview

include record/record.mk
include $(sort $(wildcard tests/*/*.mk ui/*/*.mk)) tests/tests.mk
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
