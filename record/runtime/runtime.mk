# The runtime shares a process with the traced program, so it has no libraries, thread-local storage or vector
# registers of its own. It is the same for every variant of ptview, whatever CFLAGS says.
RUNTIME_FILES := $(sort $(shell find record/runtime record/log -name '*.[chS]'))
RUNTIME_FLAGS := -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) -O2 -g -flto -fPIE -fvisibility=hidden \
	-mgeneral-regs-only -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -fno-strict-aliasing \
	-fno-tree-loop-distribute-patterns -mmemcpy-strategy=unrolled_loop:256:noalign,rep_byte:-1:noalign \
	-mmemset-strategy=unrolled_loop:256:noalign,rep_byte:-1:noalign -fno-asynchronous-unwind-tables

# Nothing relocates the runtime, so its data may hold no addresses. The copy with symbols is for debuggers.
$(RUNTIME): $(RUNTIME_FILES) record/runtime/runtime.mk
	@mkdir -p $(@D)
	@echo CC $@
	@gcc $(RUNTIME_FLAGS) -static-pie -nostdlib -o $@.debug $(filter %.c %.S,$^)
	@! readelf --relocs $@.debug | grep R_X86_64
	@strip -o $@ $@.debug
