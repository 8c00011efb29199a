# `make` builds ./ptview, and `make build-deps` installs what that needs. V=1 shows each command.
# CONTRIBUTING.md lists the other goals, which the *.mk files in the subfolders define.
VERSION := 0.1.0

# Debian's packages for the build. A goal that needs more names them in PACKAGES_<goal>.
BUILD_PACKAGES := build-essential pkg-config libipt-dev libelf-dev libdw-dev libcapstone-dev libglib2.0-dev \
	libjson-c-dev libzstd-dev zlib1g-dev libiberty-dev libncurses-dev libzydis-dev liblzma-dev libdebuginfod-dev
# The libraries that pkg-config knows, and the rest.
MODULES := glib-2.0 libelf libdw capstone json-c libzstd zlib liblzma ncursesw
LIBRARIES := -lipt -lZydis -liberty -lm

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

# Each variant builds in a folder of its own, and only the default one is copied to ./ptview.
ifeq ($(SANITIZE),thread)
BUILD := build/thread
VARIANT_FLAGS := -O1 -fsanitize=thread
else ifdef SANITIZE
BUILD := build/sanitize
VARIANT_FLAGS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else ifdef COVERAGE
BUILD := build/coverage
VARIANT_FLAGS := -O0 --coverage -fprofile-update=atomic
else
BUILD := build/default
endif

# Asked for at first use, so that `make deps demo` sees the packages that it has just installed.
MODULE_FLAGS = $(eval MODULE_FLAGS := $(call system_includes,$(shell pkg-config --cflags $(MODULES) || \
	echo missing)))$(MODULE_FLAGS)
system_includes = $(if $(filter missing,$(1)),$(error A library is missing: run `make build-deps`), \
	$(patsubst -I%,-isystem %,$(filter -I%,$(1))))
MODULE_LIBS = $(shell pkg-config --libs $(MODULES)) $(LIBRARIES)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DPTVIEW_VERSION='"$(VERSION)"' -I. $(MODULE_FLAGS) $(CPPFLAGS) $(WARNINGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(CFLAGS) $(VARIANT_FLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -pthread

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

# The code that is linted and shipped.
CODE_FOLDERS := $(wildcard ui model unwind decode record tests)
CORE_SOURCES := $(call sources,model unwind decode)
UI_SOURCES := $(call sources,ui)
CORE := $(BUILD)/libptview.a

.DEFAULT_GOAL := all
.PHONY: all deps build-deps clean
.DELETE_ON_ERROR:
.SECONDARY:
ifneq ($(V),1)
.SILENT:
endif

# A fragment may add to the lists above, and to TEST_TOOLS, which tests.mk builds before the tests run.
include $(filter-out tests/tests.mk,$(sort $(shell find $(CODE_FOLDERS) -name '*.mk'))) tests/tests.mk

all: ptview

ifeq ($(BUILD),build/default)
ptview: $(BUILD)/ptview
	cp -f $< $@
else
.PHONY: ptview
ptview: $(BUILD)/ptview
	@echo "This variant is $<; ./ptview is unchanged."
endif

$(BUILD)/ptview: $(call objects,$(UI_SOURCES) $(VARIANT_SOURCES)) $(CORE)
	@echo LINK $@
	$(LINK) -o $@ $^ $(MODULE_LIBS)

$(CORE): $(call objects,$(CORE_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo CC $<
	$(COMPILE) -c -o $@ $<

# The compiler would turn the inner loop's tests back into a jump table.
$(BUILD)/decode/pt/flow_fast_path.o: VARIANT_FLAGS += -fno-jump-tables

# For editors and other tools that read a compilation database.
.PHONY: compile_commands.json
compile_commands.json:
	$(file >$@,[)
	$(foreach source,$(call sources,$(CODE_FOLDERS)),$(file >>$@,{"directory": "$(CURDIR)", "file": "$(source)", \
		"command": "cc $(subst ",\",$(SOURCE_FLAGS)) -c $(source)"},))
	sed -i '$$s/,$$/]/' $@

# `deps` installs what the other goals on the command line need, or alone what every goal needs.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
PACKAGE_LISTS := $(if $(OTHER_GOALS),$(addprefix PACKAGES_,$(OTHER_GOALS)),$(filter PACKAGES_%,$(.VARIABLES)))
deps: WANTED = $(sort $(BUILD_PACKAGES) $(foreach list,$(PACKAGE_LISTS),$($(list))))
build-deps: WANTED = $(BUILD_PACKAGES)

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
deps build-deps:
	if [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(WANTED) 2>&1 | sort -u)" != installed ]; then \
		echo INSTALL $(WANTED); \
		$(AS_ROOT) apt-get update && \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(WANTED); \
	fi

# The other goals must wait for the packages, even under -j.
ifneq ($(filter deps build-deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

clean:
	rm -rf build ptview compile_commands.json

-include $(shell find $(BUILD) build/lint -name '*.d' 2>/dev/null)
