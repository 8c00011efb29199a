// What the first pass over a thread decides where the known frames do not explain the flow. See resync.h.
#pragma once

#include "unwind/context_tree.h"

// A decision's index plus one.
typedef uint32_t DecisionId;

#define NO_DECISION 0

// What a change of stacks means for the open calls. Later flow fills in most of this, so it is complete only
// once the first pass has ended.
typedef struct {
    DecisionId resumes;     // the switch that parked the task that goes on here, if only one task fits
    ContextId left;         // the top of the stack that was left
    bool is_possible : 1;   // the decision is, or may turn out to be, a switch of tasks
    bool parks : 1;         // the calls that are left wait for their task to go on; they have not ended
    bool keeps_callers : 1; // the switch looked like a longjmp, and parks only the frames that it skipped
    bool is_resumed : 1;    // a later switch names this one in `resumes`
    bool is_foreign : 1;    // the task that goes on was parked by another thread, or before the trace began
} TaskSwitch;

typedef struct {
    ContextId top, anchor; // as in StackTip
    TaskSwitch task_switch;
    bool switched; // the frames that were left did not return
} ResyncDecision;

// `decisions` contains ResyncDecision.
static inline TaskSwitch *task_switch_at(const GArray *decisions, DecisionId id)
{
    return &g_array_index(decisions, ResyncDecision, id - 1).task_switch;
}
