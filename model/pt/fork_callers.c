#include "model/pt/fork_callers.h"

#include "model/pt/span_find.h"

enum {
    MAX_SEARCHED_SPANS = 64 // back from the fork record. If the kernel is traced, its work lies in between.
};

void fork_callers_mark_parents(const Session *session, bool *threads)
{
    const Schedule *schedule = session->schedule;
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        if (!threads[i])
            continue;
        for (uint32_t parent = schedule_forking_thread(schedule, i); parent != NO_INDEX && !threads[parent];
             parent = schedule_forking_thread(schedule, parent))
            threads[parent] = true;
    }
}

static int compare_births(const void *a, const void *b, void *schedule)
{
    return sorted_compare(schedule_thread(schedule, *(const uint32_t *)a)->birth_time,
                          schedule_thread(schedule, *(const uint32_t *)b)->birth_time);
}

uint32_t *fork_callers_order(const Session *session)
{
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < session->schedule->threads->len; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_births, session->schedule);
    return (uint32_t *)g_array_free(order, false);
}

// The frame in which the thread's user code began, or ROOT_CONTEXT.
static ContextId first_user_frame(const ContextTree *tree, const GArray *decisions)
{
    for (guint i = 0; i < decisions->len; i++) {
        ContextId top = g_array_index(decisions, ResyncDecision, i).top;
        Place callee = tree->contexts[top].callee;
        if (callee != NO_PLACE && !address_is_kernel(place_address(callee)))
            return top;
    }
    return ROOT_CONTEXT;
}

// The context of the parent's last system call from `function` up to `time`. ROOT_CONTEXT if there is none,
// or if the clock is too coarse to choose between calls from different stacks.
static ContextId find_fork(Session *session, uint32_t parent, Place function, uint64_t time)
{
    ContextId found = ROOT_CONTEXT;
    uint64_t found_time = NO_TIME;
    g_autoptr(HeldSpan) span = span_at_time(session, parent, time, NULL);
    for (unsigned searched = 0; span && !span->is_partial && searched < MAX_SEARCHED_SPANS; searched++) {
        for (size_t i = span->run_count; i-- > 0;) {
            const Run *run = &span->runs[i];
            if (run->time > time)
                continue;
            if (run->time < found_time || run->kind == RUN_GAP)
                return found;
            if (run->kind != RUN_CODE || run->exit != INSTRUCTION_FAR_CALL ||
                span->tree->contexts[run->context].callee != function)
                continue;

            if (found != ROOT_CONTEXT && found != run->context)
                return ROOT_CONTEXT;
            found = run->context;
            found_time = run->time;
        }

        g_autoptr(HeldSpan) later = span;
        span = span_previous(session, later, NULL);
    }
    return found;
}

// Copies the stack that ends in `top` to the child's tree.
static ContextId copy_stack(ContextTree *tree, const ContextTree *parent_tree, ContextId top)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(parent_tree, top, NULL, NULL, path);

    ContextId copy = ROOT_CONTEXT;
    for (guint i = path->len; i-- > 0;) {
        Context frame = parent_tree->contexts[g_array_index(path, ContextId, i)];
        frame.parent = copy;
        frame.flags |= CONTEXT_INHERITED;
        copy = context_tree_add_unique(tree, &frame);
    }
    return copy;
}

void fork_callers_graft(Session *session, uint32_t thread, ContextTree *tree, const GArray *decisions)
{
    uint32_t parent = schedule_forking_thread(session->schedule, thread);
    ContextId own = first_user_frame(tree, decisions);
    const StackIndex *parent_index = parent == NO_INDEX ? NULL : session->trace->stack_indexes[parent];
    if (!parent_index || own == ROOT_CONTEXT || !(tree->contexts[own].flags & CONTEXT_ADOPTIVE))
        return;

    const Context *parents = parent_index->tree->contexts;
    ContextId theirs = find_fork(session, parent, tree->contexts[own].callee,
                                 schedule_thread(session->schedule, thread)->birth_time);

    // The child's own returns have shown some of its callers, and the parent's stack must agree with them.
    for (; theirs != ROOT_CONTEXT; own = tree->contexts[own].parent) {
        Context *frame = &tree->contexts[own];
        if (!(frame->flags & CONTEXT_ADOPTIVE))
            continue;
        while (theirs != ROOT_CONTEXT && parents[theirs].callee != frame->callee)
            theirs = parents[theirs].parent;
        frame->flags |= CONTEXT_INHERITED;
        if (frame->parent == ROOT_CONTEXT)
            break;
        theirs = parents[theirs].parent;
    }
    if (theirs == ROOT_CONTEXT)
        return;

    Context link = parents[theirs];
    link.parent = copy_stack(tree, parent_index->tree, link.parent);
    link.flags = tree->contexts[own].flags;
    tree->contexts[own] = link;
}
