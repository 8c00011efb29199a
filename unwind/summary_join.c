#include "unwind/summary_join.h"

#include "unwind/summary_private.h"

#define NOT_JOINED UINT32_MAX

// Past this size, the frames that stand for omitted stacks would be too many themselves, and go under the
// root.
#define MAX_CONTEXTS_WITH_OMITTED (MAX_COUNTED_CONTEXTS + MAX_COUNTED_CONTEXTS / 8)

typedef struct {
    const SummaryRow *rows;
    ContextId *joined; // by row: its context in the thread's tree, or NOT_JOINED if the tree had no room
    Callstack *stack;
    ThreadTotals *totals;
} Join;

ThreadTotals *thread_totals_new(void)
{
    ThreadTotals *totals = g_new(ThreadTotals, 1);
    *totals = (ThreadTotals){
        .weights = g_array_new(false, true, sizeof(uint64_t)),
        .uncertain = g_array_new(false, true, sizeof(bool)),
        .ranges = counters_new(),
        .branches = counters_new(),
    };
    return totals;
}

void thread_totals_free(ThreadTotals *totals)
{
    if (!totals)
        return;
    g_array_unref(totals->weights);
    g_array_unref(totals->uncertain);
    counters_free(totals->ranges);
    counters_free(totals->branches);
    g_free(totals);
}

static void fit_totals(ThreadTotals *totals, const ContextTree *tree)
{
    if (totals->weights->len < tree->count) {
        g_array_set_size(totals->weights, tree->count);
        g_array_set_size(totals->uncertain, tree->count);
    }
}

// The row's context, which is added to the thread's tree if it is new and `may_add`. Else NOT_JOINED.
static ContextId join_row(const Join *join, uint32_t row, bool may_add)
{
    Context context = join->rows[row].context;
    context.parent = join->joined[context.parent];
    if (context.parent == NOT_JOINED)
        return NOT_JOINED;
    if (may_add)
        return context_tree_intern(join->stack->frames.tree, &context);

    ContextId found = context_tree_find(join->stack->frames.tree, &context);
    return found == ROOT_CONTEXT ? NOT_JOINED : found;
}

// Unwinding goes on from the stack at the end of a piece, so that stack is added however full the tree is.
static void join_stack(const Join *join, uint32_t top)
{
    if (join->joined[top] != NOT_JOINED)
        return;

    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t row = top; join->joined[row] == NOT_JOINED; row = join->rows[row].context.parent)
        g_array_append_val(missing, row);
    for (guint i = missing->len; i-- > 0;) {
        uint32_t row = g_array_index(missing, uint32_t, i);
        join->joined[row] = join_row(join, row, true);
    }
}

static void join_piece(const Join *join, const SummaryPiece *piece)
{
    const ContextTree *tree = join->stack->frames.tree;
    StackTip *tip = &join->stack->state.tip;
    uint32_t row = piece->first_row;
    if (piece->is_fresh)
        join->joined[row++] = tip->top;
    for (; row < piece->end_row; row++)
        join->joined[row] = join_row(join, row, !join->totals || tree->count < MAX_COUNTED_CONTEXTS);

    if (!piece->has_run)
        return;
    if (join->totals && tip->top == tip->anchor) {
        fit_totals(join->totals, tree);
        g_array_index(join->totals->uncertain, bool, tip->top) = true;
    }

    join_stack(join, piece->top);
    callstack_note_run(join->stack);
    tip->top = join->joined[piece->top];
    tip->entered = piece->entered;
}

// The context for a row that the tree had no room for. `outer` is the context that the row's parent got.
static ContextId stand_in(ContextTree *tree, const Context *row, ContextId outer)
{
    // Under an omitted frame is only the function that ran, not its callers.
    ContextId above = tree->contexts[outer].parent;
    if (tree->contexts[above].kind == FRAME_OMITTED)
        outer = tree->contexts[above].parent;

    Context omitted = {.parent = outer, .kind = FRAME_OMITTED};
    Context frame = {.parent = context_tree_find(tree, &omitted),
                     .callee = row->callee,
                     .flags = row->flags & CONTEXT_STUB};
    if (row->callee == NO_PLACE)
        frame.kind = row->kind;
    ContextId found = frame.parent == ROOT_CONTEXT ? ROOT_CONTEXT : context_tree_find(tree, &frame);
    if (found != ROOT_CONTEXT)
        return found;

    if (tree->count >= MAX_CONTEXTS_WITH_OMITTED)
        omitted.parent = ROOT_CONTEXT;
    frame.parent = context_tree_intern(tree, &omitted);
    return context_tree_intern(tree, &frame);
}

ContextId *summary_join(const Summary *summary, Callstack *stack, ThreadTotals *totals, StackState *starts)
{
    ContextId *joined = g_new(ContextId, summary->rows->len);
    Join join = {
        .rows = (const SummaryRow *)summary->rows->data, .joined = joined, .stack = stack, .totals = totals};
    for (guint i = 0; i < summary->pieces->len; i++) {
        const SummaryPiece *piece = &g_array_index(summary->pieces, SummaryPiece, i);
        if (piece->begins_span)
            *starts++ = stack->state;
        join_piece(&join, piece);
        callstack_apply(stack, &piece->event);
    }
    return joined;
}

void summary_count(const Summary *summary, ContextId *joined, Callstack *stack, ThreadTotals *totals)
{
    const SummaryRow *rows = (const SummaryRow *)summary->rows->data;
    ContextTree *tree = stack->frames.tree;
    for (guint i = 0; i < summary->rows->len; i++)
        if (joined[i] == NOT_JOINED)
            joined[i] = stand_in(tree, &rows[i].context, joined[rows[i].context.parent]);

    fit_totals(totals, tree);
    for (guint i = 0; i < summary->rows->len; i++)
        g_array_index(totals->weights, uint64_t, joined[i]) += rows[i].weight;
    if (summary->block_counts.ranges)
        block_counts_add_to(&summary->block_counts, summary->blocks, joined, totals->ranges,
                            totals->branches);
}
