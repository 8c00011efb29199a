#include "model/contexts/deep_stacks.h"

#include "unwind/merged_sites.h"
#include "unwind/summary_join.h"

enum {
    MAX_FRAMES_UNDER_FOLD = 64
};

bool deep_stacks_exist(const ContextTree *tree)
{
    for (ContextId id = 0; id < tree->count; id++)
        if (tree->contexts[id].depth > MAX_UNFOLDED_DEPTH)
            return true;
    return false;
}

// The context in `folded` for a frame that is too deep, and whose caller has become `caller`.
static ContextId fold_frame(ContextTree *folded, Context frame, ContextId caller)
{
    if (frame.depth == MAX_UNFOLDED_DEPTH + 1) {
        caller = context_tree_intern(folded, &(Context){.parent = caller, .kind = FRAME_OMITTED});
        frame.site = NO_PLACE;
    }

    // A function that is already under the fold goes on in that frame.
    ContextId at = caller;
    unsigned count = 0;
    for (; folded->contexts[at].kind != FRAME_OMITTED; at = folded->contexts[at].parent, count++)
        if (folded->contexts[at].callee == frame.callee)
            return at;

    frame.parent = caller;
    if (count == MAX_FRAMES_UNDER_FOLD) {
        frame.parent = at;
        frame.site = NO_PLACE;
    }
    return context_tree_intern(folded, &frame);
}

static Counters *move_counters(Counters *counters, const ContextId *new_ids)
{
    Counters *moved = counters_new();
    for (const Counter *item = counters->items; item < counters->items + counters->count; item++)
        counters_add(moved, new_ids[item->context], item->from, item->to, item->count);
    counters_free(counters);
    return moved;
}

void deep_stacks_fold(ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    if (!deep_stacks_exist(tree))
        return;

    ContextTree *folded = context_tree_new();
    g_autofree ContextId *order = context_tree_order(tree);
    g_autofree ContextId *new_ids = g_new0(ContextId, tree->count);
    for (uint32_t i = 1; i < tree->count; i++) {
        Context frame = tree->contexts[order[i]];
        frame.parent = new_ids[frame.parent];
        if (frame.depth > MAX_UNFOLDED_DEPTH)
            new_ids[order[i]] = fold_frame(folded, frame, frame.parent);
        else
            new_ids[order[i]] = context_tree_add_unique(folded, &frame);
    }
    context_tree_seal(folded);

    g_autofree uint64_t *weights = part->weights;
    g_autofree bool *uncertain = part->uncertain;
    part->weights = g_new0(uint64_t, folded->count);
    part->uncertain = g_new0(bool, folded->count);
    for (ContextId id = 0; id < tree->count; id++) {
        part->weights[new_ids[id]] += weights[id];
        part->uncertain[new_ids[id]] |= uncertain && uncertain[id];
    }

    part->ranges = move_counters(part->ranges, new_ids);
    part->branches = move_counters(part->branches, new_ids);
    context_tree_free(part->owned_tree);
    part->tree = part->owned_tree = folded;
}

void deep_stacks_note(const ThreadCounts *part, Notes *notes)
{
    const ContextTree *tree = part->tree;
    bool has_merged = false, is_too_large = false, was_too_deep = false;
    for (ContextId id = 0; id < tree->count; id++) {
        if (part->weights[id] == 0)
            continue;
        const Context *context = &tree->contexts[id];
        has_merged |= context->is_merged;
        was_too_deep |=
            context->depth > MAX_UNFOLDED_DEPTH && tree->contexts[context->parent].kind == FRAME_OMITTED;
        is_too_large |=
            context->depth <= MAX_UNFOLDED_DEPTH && tree->contexts[context->parent].kind == FRAME_OMITTED;
    }

    notes_count(notes, has_merged,
                "threads in which recursion made over %d contexts, so that its call sites were merged; "
                "totals are exact",
                CONTEXTS_BEFORE_MERGING);
    notes_count(
        notes, is_too_large,
        "threads with over %d contexts, whose further stacks are cut short at [folded]; totals are exact",
        MAX_COUNTED_CONTEXTS);
    notes_count(
        notes, was_too_deep,
        "threads with stacks over %d frames deep, whose deeper frames are under [folded]; totals are exact",
        MAX_UNFOLDED_DEPTH);
}
