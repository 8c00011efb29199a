// An example. A span begins somewhere in parse(), which main() has called, but the span cannot know that:
//
//     main() { parse(); emit(); }         parse() { lex(); lex(); }
//
//     Flow                Row that gets the instructions   Piece
//     4 instructions      0: ?                             The first begins at a root row, "?".
//     call lex, 10, ret   1: ? lex (first call site)
//     2                   0
//     call lex, 12, ret   2: ? lex (second call site)
//     3                   0
//     return to main                                       No row explains this event: it ends the piece.
//     1                   3: ?                             The second begins at a new root row.
//     call emit, 7        4: ? emit
//     end of the span                                      This event ends the second piece.
//
// The join knows that the stack is main;parse. It puts rows 0 to 2 there, hands the return to callstack.c,
// which pops to main, and puts rows 3 and 4 under main. The weights are main 1, main;parse 9, main;parse;lex
// 10 and 12, and main;emit 7. So the serial work is per row and per piece, not per call.
#include "unwind/summary.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"

enum {
    TRANSITION_BITS = 13,
    BLOCK_COUNT_BITS = 12,
    BLOCK_COUNT_ROW_STRIDE = 97, // spreads the rows of one block over the cache of block counts
    MAX_KNOWN_CONTEXTS = 1 << 16,
};

// The flow between two events that stack_settle() cannot apply.
typedef struct {
    uint32_t first_row, end_row; // the rows that the piece added
    uint32_t top;                // the row of the top frame at its end
    // A fresh piece begins at a root row of its own, which stands for the whole stack at that point. The
    // other pieces go on with the rows of the piece before, across a PSB.
    bool is_fresh;
    bool begins_span;
    bool has_run;    // it contains instructions
    bool entered;    // as in StackTip, at its end
    FlowEvent event; // the event that ends it
} Piece;

// One context of one piece.
typedef struct {
    Context context; // its parent is the index of a row, until the join
    uint64_t weight;
    ContextId joined; // the same context in the thread's tree; set by the join
} Row;

// How often a basic block ran under a row.
typedef struct {
    uint32_t row;
    BlockId block;
    uint32_t count;
} BlockCount;

struct Summary {
    const Block *blocks;
    GArray *rows;         // Row
    GArray *pieces;       // Piece
    GArray *block_counts; // BlockCount
};

// A cached result of stack_settle(): this call, return or jump leads from `top` to `result`.
typedef struct {
    _Alignas(32) uint64_t blocks; // the event's `from` and `to`
    ContextId top;
    ContextId result;
    uint64_t weight; // what has run under `top` up to this transfer, and is not yet in its row
    uint32_t row;    // of `top`
    bool enters, counts_blocks;
} Transition;

// The row of a context of the summariser's tree. It is valid only while the summariser has this stamp.
typedef struct {
    uint32_t stamp, row;
} RowStamp;

// Whether a binary's basic blocks are counted.
typedef enum {
    COUNTING_UNDECIDED,
    COUNTING_NO,
    COUNTING_YES,
} BlockCounting;

// Spans run much the same code, so contexts and transitions are kept from one span to the next. In the
// summariser's tree, all pieces share one root.
struct Summariser {
    const Graph *graph;
    StackFrames frames;
    ContextId root;
    RowStamp *row_stamps; // by ContextId
    uint32_t row_stamp_capacity;
    uint32_t stamp;                               // changes with each fresh piece
    Transition transitions[1 << TRANSITION_BITS]; // a direct-mapped cache
    GPtrArray *weighted_transitions;              // Transition: those whose weight is not yet in a row

    Summary *summary; // the open one
    ContextId top;    // where its last piece ended
    uint64_t program;
    uint8_t *counting; // BlockCounting, by BinaryId; NULL if no ranges are counted
    BlockCount block_counts[1 << BLOCK_COUNT_BITS]; // a direct-mapped cache, which spills into the summary
};

static void reset_contexts(Summariser *summariser)
{
    context_tree_clear(summariser->frames.tree);
    summariser->root = context_tree_add_unique(summariser->frames.tree, &unknown_callers);
    memset(summariser->transitions, 0, sizeof summariser->transitions);
}

Summariser *summariser_new(const Graph *graph, bool counts_ranges)
{
    Summariser *summariser = g_aligned_alloc0(1, sizeof(Summariser), _Alignof(Summariser));
    summariser->graph = graph;
    summariser->weighted_transitions = g_ptr_array_new();
    summariser->frames = (StackFrames){.tree = context_tree_new(), .blocks = graph->blocks};
    summariser->row_stamp_capacity = summariser->frames.tree->capacity;
    summariser->row_stamps = g_new0(RowStamp, summariser->row_stamp_capacity);
    if (counts_ranges)
        summariser->counting = g_new0(uint8_t, image_binary_count(graph->image));
    reset_contexts(summariser);
    return summariser;
}

void summariser_free(Summariser *summariser)
{
    if (!summariser)
        return;
    summary_free(summariser->summary);
    context_tree_free(summariser->frames.tree);
    g_free(summariser->row_stamps);
    g_ptr_array_unref(summariser->weighted_transitions);
    g_free(summariser->counting);
    g_aligned_free(summariser);
}

static bool counts_blocks(Summariser *summariser, BlockId block)
{
    if (!summariser->counting)
        return false;

    BinaryId binary = place_binary(summariser->graph->blocks[block].place);
    uint8_t *counting = &summariser->counting[binary];
    if (G_UNLIKELY(*counting == COUNTING_UNDECIDED))
        *counting =
            debug_info_exists(image_binary(summariser->graph->image, binary)) ? COUNTING_YES : COUNTING_NO;
    return *counting == COUNTING_YES;
}

static void flush_count(Summariser *summariser, BlockCount *count)
{
    if (count->count > 0)
        g_array_append_val(summariser->summary->block_counts, *count);
    count->count = 0;
}

static void count_blocks(Summariser *summariser, uint32_t row, const BlockId *path, const BlockId *end)
{
    for (; path < end; path++) {
        size_t slot = (*path + row * BLOCK_COUNT_ROW_STRIDE) % (1 << BLOCK_COUNT_BITS);
        BlockCount *count = &summariser->block_counts[slot];
        if (G_UNLIKELY(count->block != *path || count->row != row)) {
            flush_count(summariser, count);
            *count = (BlockCount){.row = row, .block = *path};
        }
        count->count++;
    }
}

// The context's row in the current piece, which is added if need be. A parent nearly always has its row
// before its child; only the frame that folds tail calls may not. So the recursion is at most one deep.
static uint32_t row_of(Summariser *summariser, ContextId id)
{
    if (summariser->row_stamps[id].stamp == summariser->stamp)
        return summariser->row_stamps[id].row;

    Row row = {.context = *stack_frames_at(&summariser->frames, id)};
    if (id != summariser->root)
        row.context.parent = row_of(summariser, row.context.parent);
    GArray *rows = summariser->summary->rows;
    g_array_append_val(rows, row);
    summariser->row_stamps[id] = (RowStamp){.stamp = summariser->stamp, .row = rows->len - 1};
    return rows->len - 1;
}

static void flush_transition(Summariser *summariser, Transition *transition)
{
    if (transition->weight > 0)
        g_array_index(summariser->summary->rows, Row, transition->row).weight += transition->weight;
    transition->weight = 0;
}

static void flush_transitions(Summariser *summariser)
{
    for (guint i = 0; i < summariser->weighted_transitions->len; i++)
        flush_transition(summariser, summariser->weighted_transitions->pdata[i]);
    g_ptr_array_set_size(summariser->weighted_transitions, 0);
}

static void begin_fresh_piece(Summariser *summariser)
{
    flush_transitions(summariser);
    if (summariser->frames.tree->count > MAX_KNOWN_CONTEXTS)
        reset_contexts(summariser);

    if (++summariser->stamp == 0) {
        memset(summariser->row_stamps, 0, summariser->row_stamp_capacity * sizeof(RowStamp));
        summariser->stamp = 1;
    }

    summariser->top = summariser->root;
    row_of(summariser, summariser->root);
}

// Caches in `transition` what the event does at `top`. False if the event cannot be settled.
static bool learn_transition(Summariser *summariser, Transition *transition, ContextId top,
                             const FlowEvent *event)
{
    StackTip tip = {.top = top};
    if (!stack_settle(&summariser->frames, &tip, event))
        return false;

    flush_transition(summariser, transition);
    *transition = (Transition){.blocks = event->value,
                               .top = top,
                               .result = tip.top,
                               .enters = tip.entered,
                               .counts_blocks = counts_blocks(summariser, event->from)};

    uint32_t capacity = summariser->frames.tree->capacity;
    if (capacity > summariser->row_stamp_capacity) {
        summariser->row_stamps = g_renew(RowStamp, summariser->row_stamps, capacity);
        memset(summariser->row_stamps + summariser->row_stamp_capacity, 0,
               (capacity - summariser->row_stamp_capacity) * sizeof(RowStamp));
        summariser->row_stamp_capacity = capacity;
    }
    return true;
}

// Takes events up to the first that cannot be settled, and returns that event. A span always ends in such an
// event.
static const FlowEvent *fill_piece(Summariser *summariser, Piece *piece, const Flow *flow,
                                   const FlowEvent *event, uint32_t instructions, uint32_t blocks)
{
    const FlowEvent start = {.instructions = instructions, .blocks = blocks}, *last = &start;
    const Transition *last_transition = &(Transition){.result = summariser->top};
    for (;; event++) {
        ContextId top = last_transition->result;
        uint32_t hash = hash_word(event->value, TRANSITION_BITS);
        Transition *transition = &summariser->transitions[(hash ^ top) % (1 << TRANSITION_BITS)];
        if (G_UNLIKELY(event->kind > FLOW_JUMP || transition->blocks != event->value ||
                       transition->top != top)) {
            if (event->kind >= FIRST_PASSIVE_EVENT)
                continue;
            if (!learn_transition(summariser, transition, top, event))
                break;
        }

        if (G_UNLIKELY(transition->weight == 0)) {
            transition->row = row_of(summariser, top);
            g_ptr_array_add(summariser->weighted_transitions, transition);
        }
        transition->weight += event->instructions - last->instructions;
        // The basic blocks up to a transfer lie in the binary that the transfer leaves.
        if (transition->counts_blocks)
            count_blocks(summariser, transition->row, flow->path + last->blocks, flow->path + event->blocks);
        last = event;
        last_transition = transition;
    }

    // The instructions after the last transfer.
    GArray *rows = summariser->summary->rows;
    ContextId top = last_transition->result;
    uint32_t row = row_of(summariser, top);
    g_array_index(rows, Row, row).weight += event->instructions - last->instructions;
    if (last->blocks < event->blocks && counts_blocks(summariser, flow->path[last->blocks]))
        count_blocks(summariser, row, flow->path + last->blocks, flow->path + event->blocks);

    summariser->top = top;
    piece->end_row = rows->len;
    piece->top = row;
    piece->has_run = event->instructions > instructions;
    piece->entered = last_transition->enters && event->instructions == last->instructions;
    piece->event = *event;
    return event;
}

static Summary *summary_new(const Graph *graph)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){
        .blocks = graph->blocks,
        .rows = g_array_new(false, false, sizeof(Row)),
        .pieces = g_array_new(false, false, sizeof(Piece)),
        .block_counts = g_array_new(false, false, sizeof(BlockCount)),
    };
    return summary;
}

// If flow goes straight on from where the last span paused, returns the event by which flow arrives; else
// NULL.
static const FlowEvent *find_seam(const Summariser *summariser, const FlowEvent *event, const FlowEvent *end)
{
    const GArray *pieces = summariser->summary->pieces;
    const Piece *last = pieces->len ? &g_array_index(pieces, Piece, pieces->len - 1) : NULL;
    if (!last || !last->has_run || last->event.kind != FLOW_LEAVE || last->event.is_call ||
        event->kind != FLOW_PROGRAM || event->value != summariser->program)
        return NULL;

    for (event++; event < end && event->kind >= FIRST_PASSIVE_EVENT;)
        event++;
    bool goes_on = event < end && event->kind == FLOW_ARRIVE &&
                   summariser->graph->blocks[event->to].place == last->event.value;
    return goes_on ? event : NULL;
}

void summariser_add(Summariser *summariser, const Flow *flow, const FlowSpan *span)
{
    if (!summariser->summary)
        summariser->summary = summary_new(summariser->graph);

    const FlowEvent *first = flow->events + span->first_event, *end = flow->events + span->end_event;
    while (end > first && end[-1].kind >= FIRST_PASSIVE_EVENT)
        end--;
    const FlowEvent *seam = find_seam(summariser, first, end);
    uint32_t instructions = span->first_instruction, blocks = span->first_block;

    for (const FlowEvent *event = first; event < end; event++) {
        Piece piece = {.first_row = summariser->summary->rows->len,
                       .is_fresh = !seam || event > seam + 1,
                       .begins_span = event == first};
        if (piece.is_fresh)
            begin_fresh_piece(summariser);
        event = fill_piece(summariser, &piece, flow, event, instructions, blocks);
        g_array_append_val(summariser->summary->pieces, piece);
        instructions = event->instructions;
        blocks = event->blocks;
        if (event->kind == FLOW_PROGRAM)
            summariser->program = event->value;
    }
    g_assert(instructions == span->end_instruction);
}

Summary *summariser_take(Summariser *summariser)
{
    flush_transitions(summariser);
    for (size_t i = 0; summariser->counting && i < G_N_ELEMENTS(summariser->block_counts); i++)
        flush_count(summariser, &summariser->block_counts[i]);
    return g_steal_pointer(&summariser->summary);
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->rows);
    g_array_unref(summary->pieces);
    g_array_unref(summary->block_counts);
    g_free(summary);
}

static void fit_totals(Totals *totals, const ContextTree *tree)
{
    if (totals->weights->len < tree->count) {
        g_array_set_size(totals->weights, tree->capacity);
        g_array_set_size(totals->uncertain, tree->capacity);
    }
}

static void join_piece(Row *rows, const Piece *piece, Callstack *stack, Totals *totals)
{
    StackTip *tip = &stack->state.tip;
    Row *row = rows + piece->first_row;
    if (piece->is_fresh) {
        row->joined = tip->top;
        row++;
    }
    for (; row < rows + piece->end_row; row++) {
        row->context.parent = rows[row->context.parent].joined;
        row->joined = context_tree_intern(stack->frames.tree, &row->context);
    }

    if (!piece->has_run)
        return;
    fit_totals(totals, stack->frames.tree);
    g_array_index(totals->uncertain, bool, tip->top) |= tip->top == tip->anchor;
    callstack_note_run(stack);
    tip->top = rows[piece->top].joined;
    tip->entered = piece->entered;
}

void summary_join(Summary *summary, Callstack *stack, Totals *totals, StackState *starts)
{
    Row *rows = &g_array_index(summary->rows, Row, 0);
    for (guint i = 0; i < summary->pieces->len; i++) {
        const Piece *piece = &g_array_index(summary->pieces, Piece, i);
        if (piece->begins_span)
            *starts++ = stack->state;
        join_piece(rows, piece, stack, totals);
        callstack_apply(stack, &piece->event);
    }

    fit_totals(totals, stack->frames.tree);
    for (guint i = 0; i < summary->rows->len; i++)
        g_array_index(totals->weights, uint64_t, rows[i].joined) += rows[i].weight;
    for (guint i = 0; i < summary->block_counts->len; i++) {
        const BlockCount *count = &g_array_index(summary->block_counts, BlockCount, i);
        const Block *block = &summary->blocks[count->block];
        counters_add(totals->ranges, rows[count->row].joined, block->place, block_last_place(block),
                     count->count);
    }
}
