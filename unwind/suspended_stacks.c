#include "unwind/suspended_stacks.h"

enum {
    MAX_LANDING_DEPTH = 64, // of a stack, from its top: a task goes on near where it stopped
    MAX_GROUPS = 256,
};

// The tasks that wait under one stack.
typedef struct {
    TaskStack stack;
    bool is_abandoned;
    bool is_ambiguous; // one of these tasks may have gone on, and it is not known which
    uint32_t count;
    GArray *switches; // DecisionId: those that left the tasks, and that no search has looked at yet
} Group;

typedef struct {
    Group *group;
    ContextId frame; // the one of its stack that would be running now
} Candidate;

struct SuspendedStacks {
    const StackFrames *frames;
    GArray *decisions;
    GPtrArray *groups; // Group, oldest first
    bool may_miss_tasks;

    // The search.
    GArray *candidates; // Candidate; empty while there is no search
    DecisionId resuming;
    bool is_inconclusive; // a stack with unknown callers dropped out, but may have been the right one
};

static const Context *frame_at(const SuspendedStacks *suspended, ContextId id)
{
    return stack_frames_at(suspended->frames, id);
}

ContextId task_stack_find_landing(const StackFrames *frames, TaskStack stack, Landing landing)
{
    ContextId at = stack.top;
    for (unsigned i = 0; i < MAX_LANDING_DEPTH && at != stack.base && at != ROOT_CONTEXT; i++) {
        const Context *frame = stack_frames_at(frames, at);
        if (landing.by_function && frame->callee == block_callee(landing.to))
            return at;
        if (!landing.by_function && frame->parent != stack.base &&
            context_returns_to(frame, landing.to->place))
            return frame->parent;
        at = frame->parent;
    }
    return ROOT_CONTEXT;
}

static void group_free(void *data)
{
    Group *group = data;
    g_array_unref(group->switches);
    g_free(group);
}

SuspendedStacks *suspended_stacks_new(const StackFrames *frames, GArray *decisions)
{
    SuspendedStacks *suspended = g_new(SuspendedStacks, 1);
    *suspended = (SuspendedStacks){
        .frames = frames,
        .decisions = decisions,
        .groups = g_ptr_array_new_with_free_func(group_free),
        .candidates = g_array_new(false, false, sizeof(Candidate)),
    };
    return suspended;
}

void suspended_stacks_free(SuspendedStacks *suspended)
{
    if (!suspended)
        return;
    g_ptr_array_unref(suspended->groups);
    g_array_unref(suspended->candidates);
    g_free(suspended);
}

// Drops the oldest abandoned group, or else the oldest. A task that is forgotten could be taken for any
// other.
static void drop_group(GPtrArray *groups)
{
    guint index = 0;
    while (index < groups->len && !((Group *)groups->pdata[index])->is_abandoned)
        index++;
    if (index == groups->len) {
        for (guint i = 0; i < groups->len; i++)
            ((Group *)groups->pdata[i])->is_ambiguous = true;
        index = 0;
    }
    g_ptr_array_remove_index(groups, index);
}

static Group *group_for(SuspendedStacks *suspended, TaskStack stack, bool is_abandoned)
{
    GPtrArray *groups = suspended->groups;
    for (guint i = groups->len; i-- > 0;) {
        Group *group = groups->pdata[i];
        if (group->stack.top == stack.top && group->stack.base == stack.base &&
            group->is_abandoned == is_abandoned)
            return group;
    }

    if (groups->len == MAX_GROUPS)
        drop_group(groups);

    Group *group = g_new(Group, 1);
    *group = (Group){.stack = stack,
                     .is_abandoned = is_abandoned,
                     .switches = g_array_new(false, false, sizeof(DecisionId))};
    g_ptr_array_add(groups, group);
    return group;
}

void suspended_stacks_add(SuspendedStacks *suspended, TaskStack stack, bool is_abandoned)
{
    // The search's candidates point into the groups, of which one may be dropped.
    if (suspended->groups->len == MAX_GROUPS)
        suspended_stacks_give_up(suspended);

    DecisionId id = suspended->decisions->len;
    Group *group = group_for(suspended, stack, is_abandoned);
    group->count++;
    g_array_append_val(group->switches, id);

    TaskSwitch *task_switch = task_switch_at(suspended->decisions, id);
    task_switch->left = stack.top;
    task_switch->is_possible = true;
    task_switch->parks = !is_abandoned;
    task_switch->keeps_callers = is_abandoned;
}

void suspended_stacks_forget(SuspendedStacks *suspended, bool may_miss_tasks)
{
    suspended->may_miss_tasks = may_miss_tasks;
    g_array_set_size(suspended->candidates, 0);
    g_ptr_array_set_size(suspended->groups, 0);
}

static ContextId find_landing(const SuspendedStacks *suspended, const Group *group, Landing landing)
{
    if (group->is_abandoned && !landing.with_abandoned)
        return ROOT_CONTEXT;
    return task_stack_find_landing(suspended->frames, group->stack, landing);
}

bool suspended_stacks_have_landing(const SuspendedStacks *suspended, Landing landing)
{
    for (guint i = 0; i < suspended->groups->len; i++)
        if (find_landing(suspended, suspended->groups->pdata[i], landing) != ROOT_CONTEXT)
            return true;
    return false;
}

void suspended_stacks_search(SuspendedStacks *suspended, Landing landing)
{
    g_assert(!suspended_stacks_are_searching(suspended));

    suspended->resuming = suspended->decisions->len;
    suspended->is_inconclusive = false;
    task_switch_at(suspended->decisions, suspended->resuming)->is_possible = true;
    for (guint i = 0; i < suspended->groups->len; i++) {
        Group *group = suspended->groups->pdata[i];
        Candidate candidate = {.group = group, .frame = find_landing(suspended, group, landing)};
        if (candidate.frame != ROOT_CONTEXT)
            g_array_append_val(suspended->candidates, candidate);
    }
}

bool suspended_stacks_are_searching(const SuspendedStacks *suspended)
{
    return suspended->candidates->len > 0;
}

void suspended_stacks_narrow(SuspendedStacks *suspended, Place place)
{
    GArray *candidates = suspended->candidates;
    guint kept = 0;
    for (guint i = 0; i < candidates->len; i++) {
        Candidate candidate = g_array_index(candidates, Candidate, i);
        const Context *real = frame_at(suspended, stack_frames_real(suspended->frames, candidate.frame));
        suspended->is_inconclusive |= real->kind == FRAME_UNCALLED;
        candidate.frame = real->parent;
        if (candidate.frame != ROOT_CONTEXT && context_returns_to(real, place))
            g_array_index(candidates, Candidate, kept++) = candidate;
    }

    g_array_set_size(candidates, kept);
    if (kept == 0 && !suspended->is_inconclusive)
        task_switch_at(suspended->decisions, suspended->resuming)->is_foreign = true;
}

// The group's tasks were not dead, whatever the jumps that left them looked like.
static void mark_as_parked(const SuspendedStacks *suspended, Group *group)
{
    for (guint i = 0; i < group->switches->len; i++)
        task_switch_at(suspended->decisions, g_array_index(group->switches, DecisionId, i))->parks = true;
    g_array_set_size(group->switches, 0);
}

void suspended_stacks_give_up(SuspendedStacks *suspended)
{
    for (guint i = 0; i < suspended->candidates->len; i++) {
        Group *group = g_array_index(suspended->candidates, Candidate, i).group;
        group->is_ambiguous = true;
        mark_as_parked(suspended, group);
    }
    g_array_set_size(suspended->candidates, 0);
}

// Two contexts can stand for the same stack, if one of them got its callers late.
static bool is_same_stack(const SuspendedStacks *suspended, ContextId one, ContextId other)
{
    while (one != other && one != ROOT_CONTEXT && other != ROOT_CONTEXT) {
        const Context *a = frame_at(suspended, one), *b = frame_at(suspended, other);
        if (a->callee != b->callee || a->site != b->site)
            return false;
        one = a->parent;
        other = b->parent;
    }
    return one == other;
}

// The candidate whose stack serves for all, or NULL. A stack that ends at the running frame claims no
// callers, so it contradicts no other.
static const Candidate *choose(const SuspendedStacks *suspended)
{
    const Candidate *candidates = (const Candidate *)suspended->candidates->data;
    bool agree = true;
    for (guint i = 0; i < suspended->candidates->len; i++) {
        const Context *frame = frame_at(suspended, candidates[i].frame);
        if (frame->parent == ROOT_CONTEXT && !(frame->flags & CONTEXT_ADOPTIVE))
            return &candidates[i];
        agree = agree && is_same_stack(suspended, candidates[0].frame, candidates[i].frame);
    }
    return agree && suspended->candidates->len > 0 ? candidates : NULL;
}

TaskStack suspended_stacks_resume(SuspendedStacks *suspended)
{
    const Candidate *chosen = choose(suspended);
    if (!chosen)
        return (TaskStack){.top = ROOT_CONTEXT};

    Group *group = chosen->group;
    TaskStack stack = {.top = chosen->frame, .base = group->stack.base};
    if (suspended->candidates->len == 1 && group->count == 1 && !group->is_ambiguous &&
        !suspended->is_inconclusive && !suspended->may_miss_tasks) {
        DecisionId parked = g_array_index(group->switches, DecisionId, 0);
        task_switch_at(suspended->decisions, parked)->is_resumed = true;
        task_switch_at(suspended->decisions, suspended->resuming)->resumes = parked;
    }

    suspended_stacks_give_up(suspended);
    group->count--;
    if (group->count == 0)
        g_ptr_array_remove(suspended->groups, group);
    return stack;
}
