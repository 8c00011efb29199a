// A thread's flow, piece by piece. A span is the part of one PSB block that one execution ran, as a list of
// runs. A run is a basic block under its context, or an event between two basic blocks. A step is one
// instruction. span_find.h builds spans on demand; a span never changes, and any thread may read it.
#pragma once

#include "decode/pt/gap.h"
#include "decode/x86/instruction.h"
#include "model/pt/flow_log.h"
#include "model/pt/holes.h"
#include "unwind/resync_decision.h"

typedef enum {
    RUN_CODE,
    // The other kinds contain no instructions.
    RUN_GAP,       // `cause` says why; `place` is the code that was missing or wrong, or NO_PLACE
    RUN_INTERRUPT, // an interrupt, fault or signal came before the instruction at `place` could run
    RUN_PTWRITE,   // `value` was written by the instruction before
    RUN_TRANSACTION_BEGIN,
    RUN_TRANSACTION_COMMIT,
    RUN_TRANSACTION_ABORT,
    RUN_EXEC, // the process has replaced its program; known only where the stack from before is
} RunKind;

typedef enum {
    SPAN_BLOCKS, // a code run is one basic block
    // A code run may be several basic blocks with no event between them, and then has no `lengths` or `size`.
    // That is enough to follow calls, and much quicker.
    SPAN_TRANSFERS,
} SpanDetail;

typedef struct {
    union {
        uint64_t address; // of `place` at run time; 0 where a gap's is not known
        uint64_t value;
    };
    Place place;
    Place target;           // where a taken branch went; NO_PLACE if the trace does not say
    const uint8_t *lengths; // of each instruction
    uint64_t time; // the latest known, within the execution's bounds; NO_TIME if the trace is untimed
    uint32_t step; // the number of instructions before the run in the span
    ContextId context;
    uint32_t uncertain_depth; // frames of this depth and less were last seen before a gap
    DecisionId task_switch;   // the decision by which the thread may just have switched tasks, or NO_DECISION
    Revision revision;
    uint16_t size; // bytes
    uint8_t instructions;
    uint8_t kind;      // RunKind
    uint8_t cause;     // GapCause
    uint8_t mode;      // ExecutionMode
    uint8_t exit;      // InstructionClass of the last instruction
    bool goes_on : 1;  // RUN_GAP: the rest of a gap that began in an earlier span
    bool taken : 1;    // the last instruction branched
    bool entered : 1;  // a call, tail call or handler has just begun the context's frame (never a stub's)
    bool switched : 1; // the thread has just changed stacks or lost its stack: open calls did not return
} Run;

typedef struct {
    Position position; // of its first instruction
    uint32_t thread, execution;
    uint32_t instructions;
    const Run *runs;  // times never fall
    size_t run_count; // not 0
    // Sealed. Until the thread has its stack index, the span is partial: the tree is the span's own, and
    // lacks the callers from before the span. With the index, all of the thread's spans share one tree.
    const ContextTree *tree;
    bool is_partial;
    ContextTree *own_tree; // `tree` again, if the span must free it
    FlowLog *flow_log;     // the counts of the whole span
    SpanEnds ends;
} Span;

// All zeros, with one reference.
Span *span_new(void);
const Span *span_ref(const Span *span);
void span_unref(const Span *span);
typedef const Span HeldSpan; // for g_autoptr
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldSpan, span_unref)

// The index of the run that contains this step's instruction, or run_count.
size_t span_find_step(const Span *span, uint32_t step);

// How many runs have a time before this one: the index of the first that has not, or run_count.
size_t span_count_runs_before(const Span *span, uint64_t time);

// Orders the positions of two spans of one thread, as strcmp does.
int span_compare(const Span *a, const Span *b);

// The place of a code run's last instruction.
static inline Place run_last_place(const Run *run)
{
    return run->place + run->size - run->lengths[run->instructions - 1];
}
