#include "ui/views/contexts/changes.h"

#include "model/contexts/collect.h"
#include "model/diff/diff.h"

// Contexts and hidden frames go by name, so they apply to both recordings. Threads and times do not.
static Selection *old_selection_for(const Selection *shown, const Invocation *invocation)
{
    Selection *old = selection_copy(invocation->old_selection);
    g_ptr_array_set_size(old->contexts, 0);
    g_ptr_array_set_size(old->hidden, 0);
    for (guint i = 0; i < shown->contexts->len; i++)
        g_ptr_array_add(old->contexts, g_strdup(shown->contexts->pdata[i]));
    for (guint i = 0; i < shown->hidden->len; i++)
        g_ptr_array_add(old->hidden, g_strdup(shown->hidden->pdata[i]));
    return old;
}

bool changes_collect(CallTrees *call_trees, Session *session, const Invocation *invocation,
                     Progress *progress, GError **error)
{
    g_autoptr(Selection) old_selection = old_selection_for(call_trees->selection, invocation);
    g_autoptr(Notes) old_notes = notes_new();
    CallTreeOptions options = {
        .unit = call_trees->unit, .splits_overloads = true, .compared = session->image};
    call_trees->old_top_down =
        call_tree_weigh(invocation->old_session, old_selection, options, old_notes, progress, error);
    if (!call_trees->old_top_down)
        return false;

    CountScope scope = {.with_debug_info = true, .sums_threads = true, .unit = call_trees->unit};
    g_autoptr(ContextCounts) counts =
        context_counts_collect(session, call_trees->selection, &scope, progress, error);
    if (!counts || !diff_check_units(invocation->old_session, call_tree_unit(call_trees->old_top_down),
                                     session, counts->unit, error))
        return false;
    notes_merge(call_trees->notes, counts->notes);
    diff_add_notes(call_trees->notes, old_notes, invocation->old_session);

    call_trees->top_down = call_tree_new_beside(counts, call_trees->selection, session->image,
                                                call_trees->old_top_down, invocation->old_session->image);
    call_trees->old_bottom_up = call_tree_invert(call_trees->old_top_down);
    call_trees->in_old_top_down = tree_matcher_new(call_trees->old_top_down);
    call_trees->in_old_bottom_up = tree_matcher_new(call_trees->old_bottom_up);
    return true;
}

OldWeights changes_old_weights(const Contexts *view, const CallTreeNode *node)
{
    const CallTrees *shown = contexts_shown(view)->call_trees;
    const CallTreeNode *old = tree_matcher_find(
        view->layout == LAYOUT_BOTTOM_UP ? shown->in_old_bottom_up : shown->in_old_top_down, node);
    if (!old)
        return (OldWeights){0};
    return (OldWeights){.total = old->total, .self = old->self};
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

int changes_level(const Contexts *view, uint64_t old_weight, uint64_t new_weight)
{
    static const double thresholds[CHANGE_LEVELS] = {0.002, 0.05};
    const CallTrees *shown = contexts_shown(view)->call_trees;
    uint64_t whole = MAX(call_tree_root(shown->top_down)->total, call_tree_root(shown->old_top_down)->total);

    int level = 0;
    while (level < CHANGE_LEVELS &&
           (double)distance(old_weight, new_weight) > thresholds[level] * (double)whole)
        level++;
    return new_weight > old_weight ? level : -level;
}

// A node's place in the order of changes: the larger change first, and equal ones in the order of the tree.
typedef struct {
    const CallTreeNode *node;
    uint64_t change;
    size_t number;
} RankedNode;

static bool comes_first(RankedNode a, RankedNode b, Direction direction)
{
    if (a.change != b.change)
        return (a.change > b.change) == (direction == FORWARDS);
    return direction == FORWARDS ? a.number < b.number : a.number > b.number;
}

// The nodes (RankedNode) of the shown tree; bottom-up, only the functions.
static GArray *rank_nodes(const Contexts *view)
{
    CallTree *tree = contexts_tree_cursor(view)->call_tree;
    GArray *nodes = g_array_new(false, false, sizeof(RankedNode));
    for (const CallTreeNode *node = call_tree_next(tree, call_tree_root(tree), true); node;
         node = call_tree_next(tree, node, view->layout != LAYOUT_BOTTOM_UP)) {
        RankedNode ranked = {.node = node,
                             .change = distance(changes_old_weights(view, node).self, node->self),
                             .number = nodes->len};
        g_array_append_val(nodes, ranked);
    }
    return nodes;
}

bool changes_go_to_next(Contexts *view, const CallTreeNode *from, Direction direction)
{
    g_autoptr(GArray) nodes = rank_nodes(view);
    RankedNode start = {.change = UINT64_MAX};
    for (guint i = 0; i < nodes->len; i++)
        if (g_array_index(nodes, RankedNode, i).node == from &&
            g_array_index(nodes, RankedNode, i).change > 0)
            start = g_array_index(nodes, RankedNode, i);

    RankedNode best = {0};
    for (guint i = 0; i < nodes->len; i++) {
        RankedNode each = g_array_index(nodes, RankedNode, i);
        if (each.change > 0 && comes_first(start, each, direction) &&
            (!best.node || comes_first(each, best, direction)))
            best = each;
    }

    if (best.node)
        tree_cursor_reveal(contexts_tree_cursor(view), best.node);
    return best.node != NULL;
}
