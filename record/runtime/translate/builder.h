// A unit in the making, and the pieces of code that all its parts use: exits, places, the log and polls.
//
// In translated code r11 points at the end of the log. The program's r11 is swapped in before the first
// instruction that may use it, and out again on the way out of the unit. All other registers are the
// program's, but for a few instructions at a time, which places and exits describe by their Skew.
#pragma once

#include "record/runtime/cache/cache.h"
#include "record/runtime/x86/emit.h"

typedef struct {
    Cache *cache;
    Region *region;
    Unit *unit;
    Emitter code;
    uint64_t pc;        // of the instruction at hand
    unsigned not_taken; // conditional branches passed, and not logged yet
    bool is_log_saved;  // r11 is the program's
    bool needs_poll;
    // The code and the source at which the latest place would still hold, if it is one of copied
    // instructions.
    const uint8_t *copied_code_end;
    uint64_t copied_source_end;
} Builder;

// Says what the state is from here on, should an instruction fault.
void build_place(Builder *builder, unsigned skew, Register borrowed);

// Adds the exit, and leads the branch that ends the code so far to its stub.
void build_exit(Builder *builder, Exit exit);
// An exit that has the builder's state: its branches are logged and its r11 swapped only when it is taken.
Exit builder_exit(const Builder *builder, ExitKind kind, uint64_t target);

uint64_t *build_literal(Builder *builder, uint64_t value);

void build_program_r11(Builder *builder);
void emit_log_r11(Emitter *code);
// Does nothing for LOG_END.
void emit_log_tag(Emitter *code, uint8_t tag);
// Logs the branches that were not taken, and leaves r11 pointing at the log.
void build_flush(Builder *builder);

// Takes the exit if the log has passed its limit. Changes the flags.
void build_exit_past_limit(Builder *builder, Exit exit);
// The same, before the instruction at hand. `skew` says if the flags are saved.
void build_poll(Builder *builder, unsigned skew);
void build_poll_keeping_flags(Builder *builder);
// Always calls the runtime, to log the time.
void build_clock_reading(Builder *builder);
