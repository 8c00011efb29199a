// A trace written by hand: code in assembly, and its packets in words that name the code's labels.
//
// In the code, `fn NAME` and `end NAME` enclose a function, and `kernel;` traces the kernel too, with what
// follows as its code. `generated;` at the start makes the user code a JIT's.
// The words, with L a label or a number in hex, and times in nanoseconds:
//
//   psb[:L][@TIME]    a whole PSB+, with a FUP if L is given
//   psbstart psbend   the first and last packets of a PSB+
//   tnt:TNT...        taken and not-taken bits, in one packet
//   tip:L fup:L pge:L pgd[:L] ovf mode:32|64
//   xbegin xend xabort ptw:VALUE ptwip:VALUE
//   tsc@TIME tma:CRYSTAL mtc:N cbr:N cyc:N   (an MTC comes every 50 ns; a cycle takes 10/cbr ns)
//   raw:HEX           bytes as they are
//   loss              the kernel dropped trace here
//   in:TID@TIME out:TID@TIME   switch records. Without them the trace is thread 7's own.
//   filter:L:L        only the code from one label up to the other was traced
//   poke:L:HEX@TIME   the kernel patched two bytes: the old two, then the new two
//   cpu:F/M/S         the CPU's family, model and stepping
#pragma once

#include "model/calls/follow.h"
#include "model/session/session.h"

typedef struct {
    Session *session;
    char *folder, *filter;
    GHashTable *addresses, *labels;
} Scenario;

Scenario *scenario_new(const char *code, const char *words);
void scenario_free(Scenario *scenario);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)

// Shows every call to the watcher, whose `tag` this sets.
void scenario_follow_calls(const Scenario *scenario, CallWatcher watcher);

enum {
    SHOW_STACKS = 1,  // "[main;f]" where the stack changes; "?" marks an uncertain frame, "~" a tail call
    SHOW_THREADS = 2, // "7:" where a thread's flow begins, "-:" for nobody's
    SHOW_TIMES = 4,   // "@100" where the time changes
};

// Asserts what ran: the labels of instructions, and "<what>" for gaps and events.
void assert_flow(const char *code, const char *words, unsigned show, const char *expected);
