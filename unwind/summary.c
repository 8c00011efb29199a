#include "unwind/summary.h"

#include "decode/image/debug_info.h"

// The flow between two unsettled events. Its contexts are numbered on from its root, which stands for the
// stack as it was when the piece began.
typedef struct {
    ContextId root, end;
    StackTip tip;
    FlowEvent event; // that ends it
} Piece;

struct Summary {
    Context *contexts;
    uint32_t *weights;
    Piece *pieces;
    Counter *ranges; // from and to are those of a block
    uint32_t piece_count, range_count;
};

typedef enum {
    DEBUG_INFO_UNKNOWN,
    DEBUG_INFO_ABSENT,
    DEBUG_INFO_PRESENT,
} DebugInfoState;

struct Summariser {
    const Graph *graph;
    Frames frames;
    uint32_t *weights;
    uint32_t weight_capacity;
    GArray *pieces;
    Counters *ranges;    // keyed by block id
    uint8_t *debug_info; // DebugInfoState by BinaryId; NULL if no ranges are counted
};

Summariser *summariser_new(const Graph *graph, bool counts_ranges)
{
    Summariser *summariser = g_new0(Summariser, 1);
    summariser->graph = graph;
    summariser->frames = (Frames){.tree = context_tree_new(), .blocks = graph->blocks};
    summariser->pieces = g_array_new(false, false, sizeof(Piece));
    summariser->ranges = counters_new();
    if (counts_ranges)
        summariser->debug_info = g_new0(uint8_t, image_binary_count(graph->image));
    return summariser;
}

void summariser_free(Summariser *summariser)
{
    if (!summariser)
        return;
    context_tree_free(summariser->frames.tree);
    g_free(summariser->weights);
    g_array_unref(summariser->pieces);
    counters_free(summariser->ranges);
    g_free(summariser->debug_info);
    g_free(summariser);
}

static bool has_debug_info(Summariser *summariser, BinaryId binary)
{
    uint8_t *state = &summariser->debug_info[binary];
    if (*state == DEBUG_INFO_UNKNOWN)
        *state = debug_info_exists(image_binary(summariser->graph->image, binary)) ? DEBUG_INFO_PRESENT
                                                                                   : DEBUG_INFO_ABSENT;
    return *state == DEBUG_INFO_PRESENT;
}

// The steps lie between two events, so in one binary.
static void count_ranges(Summariser *summariser, ContextId context, const BlockId *step, const BlockId *end)
{
    if (step == end || !has_debug_info(summariser, place_binary(summariser->graph->blocks[*step].place)))
        return;
    for (; step < end; step++)
        counters_add(summariser->ranges, context, *step, NO_PLACE, 1);
}

// Every event adds two contexts at most, and so does the end of a piece.
static void reset(Summariser *summariser, const FlowSpan *span)
{
    uint32_t needed = 4 * (span->end_event - span->first_event + 1);
    if (needed > summariser->weight_capacity) {
        g_free(summariser->weights);
        summariser->weight_capacity = 2 * needed;
        summariser->weights = g_new0(uint32_t, summariser->weight_capacity);
    } else {
        memset(summariser->weights, 0, summariser->frames.tree->count * sizeof *summariser->weights);
    }
    context_tree_clear(summariser->frames.tree);
    counters_clear(summariser->ranges);
    g_array_set_size(summariser->pieces, 0);
}

static Piece begin_piece(Summariser *summariser)
{
    ContextId root = context_tree_add_unique(summariser->frames.tree, &unknown_callers);
    return (Piece){.root = root, .tip = {.top = root}};
}

static void end_piece(Summariser *summariser, Piece *piece)
{
    piece->end = summariser->frames.tree->count;
    g_array_append_val(summariser->pieces, *piece);
}

static Summary *copy_out(const Summariser *summariser)
{
    const ContextTree *tree = summariser->frames.tree;
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){
        .contexts = g_memdup2(tree->contexts, tree->count * sizeof(Context)),
        .weights = g_memdup2(summariser->weights, tree->count * sizeof(uint32_t)),
        .pieces = g_memdup2(summariser->pieces->data, summariser->pieces->len * sizeof(Piece)),
        .ranges = g_memdup2(summariser->ranges->items, summariser->ranges->count * sizeof(Counter)),
        .piece_count = summariser->pieces->len,
        .range_count = summariser->ranges->count,
    };
    for (uint32_t i = 0; i < summary->range_count; i++) {
        const Block *block = &summariser->graph->blocks[summary->ranges[i].from];
        summary->ranges[i].from = block->place;
        summary->ranges[i].to = block_last_place(block);
    }
    return summary;
}

Summary *summary_new(Summariser *summariser, const Flow *flow, const FlowSpan *span)
{
    reset(summariser, span);
    Piece piece = begin_piece(summariser);
    uint32_t counted = span->first_instruction, step = span->first_step;
    for (uint32_t i = span->first_event; i < span->end_event; i++) {
        const FlowEvent *event = &flow->events[i];
        if (event->kind >= FIRST_PASSIVE_EVENT)
            continue;
        summariser->weights[piece.tip.top] += event->instructions - counted;
        piece.tip.entered &= event->instructions == counted;
        counted = event->instructions;
        if (summariser->debug_info)
            count_ranges(summariser, piece.tip.top, flow->path + step, flow->path + event->step);
        step = event->step;
        if (stack_settle(&summariser->frames, &piece.tip, event))
            continue;
        piece.event = *event;
        end_piece(summariser, &piece);
        piece = begin_piece(summariser);
    }
    // Flow always ends in an event that says how it left, so the last piece is empty.
    g_assert(counted == span->end_instruction);
    return copy_out(summariser);
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    g_free(summary->contexts);
    g_free(summary->weights);
    g_free(summary->pieces);
    g_free(summary->ranges);
    g_free(summary);
}

// Once a context is in the thread's tree, the summary keeps its id there in place of its depth.
static ContextId *joined_id(Summary *summary, ContextId own)
{
    return &summary->contexts[own].depth;
}

static void join_piece(Summary *summary, const Piece *piece, Callstack *stack, Totals *totals)
{
    StackTip *tip = &stack->state.tip;
    ContextTree *tree = stack->frames.tree;
    *joined_id(summary, piece->root) = tip->top;
    for (ContextId own = piece->root + 1; own < piece->end; own++) {
        Context context = summary->contexts[own];
        context.parent = *joined_id(summary, context.parent);
        *joined_id(summary, own) = context_tree_intern(tree, &context);
    }
    if (totals->weights->len < tree->count) {
        g_array_set_size(totals->weights, tree->capacity);
        g_array_set_size(totals->uncertain, tree->capacity);
    }
    for (ContextId own = piece->root; own < piece->end; own++)
        g_array_index(totals->weights, uint64_t, *joined_id(summary, own)) += summary->weights[own];
    if (summary->weights[piece->root] == 0)
        return;
    g_array_index(totals->uncertain, bool, tip->top) |= tip->top == tip->anchor;
    callstack_note_run(stack);
    tip->top = *joined_id(summary, piece->tip.top);
    tip->entered = piece->tip.entered;
}

void summary_join(Summary *summary, Callstack *stack, Totals *totals)
{
    for (uint32_t i = 0; i < summary->piece_count; i++) {
        join_piece(summary, &summary->pieces[i], stack, totals);
        callstack_apply(stack, &summary->pieces[i].event);
    }
    for (uint32_t i = 0; i < summary->range_count; i++) {
        const Counter *range = &summary->ranges[i];
        counters_add(totals->ranges, *joined_id(summary, range->context), range->from, range->to,
                     range->count);
    }
}
