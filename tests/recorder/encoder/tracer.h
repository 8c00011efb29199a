// A CPU's Processor Trace unit, limited to user mode, with the buffer that it writes to.
#pragma once

#include "tests/recorder/encoder/aux_area.h"
#include "tests/recorder/encoder/run.h"

typedef struct Tracer Tracer;

// One of `tid` and `cpu` is -1.
Tracer *tracer_new(int32_t tid, int32_t cpu);

// Writes out what is left.
void tracer_free(Tracer *tracer);

// A thread comes onto the CPU, or leaves it. Both happen in the kernel.
void tracer_switch_in(Tracer *tracer, Origin origin);
void tracer_switch_out(Tracer *tracer, Origin origin);

void tracer_enter_user(Tracer *tracer, uint64_t address, uint64_t time);
void tracer_interrupt(Tracer *tracer, uint64_t next_address);

// Instructions run, one each tick from `time` on. If the last is a branch, tracer_branch() must follow.
// Returns whether the trace holds them.
bool tracer_run(Tracer *tracer, const Instruction *first, uint32_t count, uint32_t copy, uint64_t time);
void tracer_branch(Tracer *tracer, InstructionClass class, uint64_t next_address, uint64_t target);

// False from the moment that trace is lost until tracing resumes.
bool tracer_is_tracing(const Tracer *tracer);
