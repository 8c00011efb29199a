# The programs that the translator's tests record, and `make compat [ONLY=word]`.
RUNTIME_TESTS := build/runtime/tests
RUNTIME_PROGRAM_NAMES := signals faults processes threads generated surroundings untraceable paces stepper \
	memory large_array decoder_judge exceptions surroundings-static surroundings-static-pie one.so two.so exit32
RUNTIME_PROGRAMS := $(addprefix $(RUNTIME_TESTS)/,$(RUNTIME_PROGRAM_NAMES))
RUNTIME_PROGRAM_HEADERS := $(wildcard tests/runtime/programs/*.h)
TEST_TOOLS += $(RUNTIME_PROGRAMS)

BUILD_RUNTIME_PROGRAM = mkdir -p $(@D) && gcc -std=c11 -D_GNU_SOURCE -I. -O1 -g -pthread -o $@ \
	$(filter %.c %.S,$^) $(RUNTIME_PROGRAM_FLAGS)

$(RUNTIME_TESTS)/%: tests/runtime/programs/%.c $(RUNTIME_PROGRAM_HEADERS)
	@$(BUILD_RUNTIME_PROGRAM)

$(RUNTIME_TESTS)/surroundings-%: tests/runtime/programs/surroundings.c $(RUNTIME_PROGRAM_HEADERS)
	@$(BUILD_RUNTIME_PROGRAM) -$*

$(RUNTIME_TESTS)/%.so: tests/runtime/programs/library.c
	@$(BUILD_RUNTIME_PROGRAM) -shared -fPIC -DNAME='"$*"'

$(RUNTIME_TESTS)/exit32: tests/runtime/programs/exit32.S
	@$(BUILD_RUNTIME_PROGRAM) -m32 -nostdlib -static

$(RUNTIME_TESTS)/exceptions: tests/runtime/programs/exceptions.cc
	@mkdir -p $(@D) && g++ -O1 -g -fnon-call-exceptions -o $@ $<

$(RUNTIME_TESTS)/paces: tests/runtime/programs/awkward.S
$(RUNTIME_TESTS)/paces: RUNTIME_PROGRAM_FLAGS := -static
$(RUNTIME_TESTS)/faults: tests/runtime/programs/faulting.S
$(RUNTIME_TESTS)/large_array: RUNTIME_PROGRAM_FLAGS := -no-pie -mcmodel=medium
$(RUNTIME_TESTS)/signals: RUNTIME_PROGRAM_FLAGS := -lm
$(RUNTIME_TESTS)/generated: RUNTIME_PROGRAM_FLAGS := -Wl,-z,execstack
$(RUNTIME_TESTS)/decoder_judge: record/runtime/x86/instruction.c record/runtime/x86/instruction.h
$(RUNTIME_TESTS)/decoder_judge: RUNTIME_PROGRAM_FLAGS := -lZydis

.PHONY: runtime-programs compat
runtime-programs: $(RUNTIME_PROGRAMS)

compat: $(BUILD)/ptview
	@PTVIEW_BUILD=$(BUILD) python3 -m tests.runtime.compat $(ONLY)
