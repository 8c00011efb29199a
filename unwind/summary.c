#include "unwind/summary.h"

#include "decode/binary/debug_info.h"

enum {
    MOVE_BITS = 13,
    BLOCK_COUNT_BITS = 12,
    MAX_KNOWN_CONTEXTS = 1 << 16,
};

// The flow between two unsettled events. A fresh piece begins at a root row of its own, which stands for the
// stack as it is then. The others go on from the piece before, across a PSB.
typedef struct {
    uint32_t first_row, end_row; // those that it added
    uint32_t top;
    bool is_fresh, begins_span, has_run, entered;
    FlowEvent event; // that ends it
} Piece;

// One context of one piece.
typedef struct {
    Context context; // its parent is a row
    uint64_t weight;
    ContextId joined; // in the thread's tree
} Row;

typedef struct {
    uint32_t row;
    BlockId block;
    uint32_t count;
} BlockCount;

struct Summary {
    const Block *blocks;
    GArray *rows, *pieces, *block_counts;
};

// A transfer that the rules have settled before.
typedef struct {
    _Alignas(32) uint64_t blocks; // the event's `from` and `to`
    ContextId top;
    ContextId result;
    uint64_t weight; // what has run under `top` up to this transfer, and is not yet in its row
    uint32_t row;
    bool enters, counts_blocks;
} Move;

// Where a known context's row is, if it has one in the piece with this stamp.
typedef struct {
    uint32_t stamp, row;
} Sighting;

typedef enum {
    COUNTING_UNDECIDED,
    COUNTING_NO,
    COUNTING_YES,
} Counting;

// Spans run much the same code, so contexts and moves are kept from one to the next. All pieces share one
// root.
struct Summariser {
    const Graph *graph;
    StackFrames frames;
    ContextId root;
    Sighting *sightings;
    uint32_t sighting_capacity, stamp;
    Move moves[1 << MOVE_BITS];
    GPtrArray *weighted_moves;

    Summary *summary; // the open one
    ContextId top;    // where its last piece ended
    uint64_t program;
    uint8_t *counting; // Counting, by BinaryId; NULL if no ranges are counted
    BlockCount block_counts[1 << BLOCK_COUNT_BITS];
};

static void forget(Summariser *summariser)
{
    context_tree_clear(summariser->frames.tree);
    summariser->root = context_tree_add_unique(summariser->frames.tree, &unknown_callers);
    memset(summariser->moves, 0, sizeof summariser->moves);
}

Summariser *summariser_new(const Graph *graph, bool counts_ranges)
{
    Summariser *summariser = g_aligned_alloc0(1, sizeof(Summariser), _Alignof(Summariser));
    summariser->graph = graph;
    summariser->weighted_moves = g_ptr_array_new();
    summariser->frames = (StackFrames){.tree = context_tree_new(), .blocks = graph->blocks};
    summariser->sighting_capacity = summariser->frames.tree->capacity;
    summariser->sightings = g_new0(Sighting, summariser->sighting_capacity);
    if (counts_ranges)
        summariser->counting = g_new0(uint8_t, image_binary_count(graph->image));
    forget(summariser);
    return summariser;
}

void summariser_free(Summariser *summariser)
{
    if (!summariser)
        return;
    summary_free(summariser->summary);
    context_tree_free(summariser->frames.tree);
    g_free(summariser->sightings);
    g_ptr_array_unref(summariser->weighted_moves);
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

static void count_blocks(Summariser *summariser, uint32_t row, const BlockId *step, const BlockId *end)
{
    for (; step < end; step++) {
        BlockCount *count = &summariser->block_counts[(*step + row * 97) % (1 << BLOCK_COUNT_BITS)];
        if (G_UNLIKELY(count->block != *step || count->row != row)) {
            flush_count(summariser, count);
            *count = (BlockCount){.row = row, .block = *step};
        }
        count->count++;
    }
}

// Only the frame that folds tail calls can lack a row when its child gets one, so this goes one deep at most.
static uint32_t row_of(Summariser *summariser, ContextId id)
{
    if (summariser->sightings[id].stamp == summariser->stamp)
        return summariser->sightings[id].row;
    Row row = {.context = *stack_frames_at(&summariser->frames, id)};
    if (id != summariser->root)
        row.context.parent = row_of(summariser, row.context.parent);
    GArray *rows = summariser->summary->rows;
    g_array_append_val(rows, row);
    summariser->sightings[id] = (Sighting){summariser->stamp, rows->len - 1};
    return rows->len - 1;
}

static void flush_move(Summariser *summariser, Move *move)
{
    if (move->weight > 0)
        g_array_index(summariser->summary->rows, Row, move->row).weight += move->weight;
    move->weight = 0;
}

static void flush_moves(Summariser *summariser)
{
    for (guint i = 0; i < summariser->weighted_moves->len; i++)
        flush_move(summariser, summariser->weighted_moves->pdata[i]);
    g_ptr_array_set_size(summariser->weighted_moves, 0);
}

static void begin_afresh(Summariser *summariser)
{
    flush_moves(summariser);
    if (summariser->frames.tree->count > MAX_KNOWN_CONTEXTS)
        forget(summariser);
    if (++summariser->stamp == 0) {
        memset(summariser->sightings, 0, summariser->sighting_capacity * sizeof(Sighting));
        summariser->stamp = 1;
    }
    summariser->top = summariser->root;
    row_of(summariser, summariser->root);
}

static bool learn_move(Summariser *summariser, Move *move, ContextId top, const FlowEvent *event)
{
    StackTip tip = {.top = top};
    if (!stack_settle(&summariser->frames, &tip, event))
        return false;
    flush_move(summariser, move);
    *move = (Move){event->value, top, tip.top, .enters = tip.entered,
                   .counts_blocks = counts_blocks(summariser, event->from)};
    uint32_t capacity = summariser->frames.tree->capacity;
    if (capacity > summariser->sighting_capacity) {
        summariser->sightings = g_renew(Sighting, summariser->sightings, capacity);
        memset(summariser->sightings + summariser->sighting_capacity, 0,
               (capacity - summariser->sighting_capacity) * sizeof(Sighting));
        summariser->sighting_capacity = capacity;
    }
    return true;
}

// Takes events up to one that cannot be settled, which it returns. Flow always ends in such an event.
static const FlowEvent *fill_piece(Summariser *summariser, Piece *piece, const Flow *flow,
                                   const FlowEvent *event, uint32_t instructions, uint32_t step)
{
    const FlowEvent start = {.instructions = instructions, .blocks = step}, *last = &start;
    const Move *last_move = &(Move){.result = summariser->top};
    for (;; event++) {
        ContextId top = last_move->result;
        uint32_t hash = (uint32_t)(event->value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MOVE_BITS));
        Move *move = &summariser->moves[(hash ^ top) % (1 << MOVE_BITS)];
        if (G_UNLIKELY(event->kind > FLOW_JUMP || move->blocks != event->value || move->top != top)) {
            if (event->kind >= FIRST_PASSIVE_EVENT)
                continue;
            if (!learn_move(summariser, move, top, event))
                break;
        }
        if (G_UNLIKELY(move->weight == 0)) {
            move->row = row_of(summariser, top);
            g_ptr_array_add(summariser->weighted_moves, move);
        }
        move->weight += event->instructions - last->instructions;
        // The steps up to a transfer lie in the binary that it leaves from.
        if (move->counts_blocks)
            count_blocks(summariser, move->row, flow->path + last->blocks, flow->path + event->blocks);
        last = event;
        last_move = move;
    }
    GArray *rows = summariser->summary->rows;
    ContextId top = last_move->result;
    uint32_t row = row_of(summariser, top);
    g_array_index(rows, Row, row).weight += event->instructions - last->instructions;
    if (last->blocks < event->blocks && counts_blocks(summariser, flow->path[last->blocks]))
        count_blocks(summariser, row, flow->path + last->blocks, flow->path + event->blocks);
    summariser->top = top;
    piece->end_row = rows->len;
    piece->top = row;
    piece->has_run = event->instructions > instructions;
    piece->entered = last_move->enters && event->instructions == last->instructions;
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

// If flow goes straight on from where the last span paused, the event by which it arrives; else NULL.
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
    uint32_t instructions = span->first_instruction, step = span->first_block;
    for (const FlowEvent *event = first; event < end; event++) {
        Piece piece = {.first_row = summariser->summary->rows->len,
                       .is_fresh = !seam || event > seam + 1,
                       .begins_span = event == first};
        if (piece.is_fresh)
            begin_afresh(summariser);
        event = fill_piece(summariser, &piece, flow, event, instructions, step);
        g_array_append_val(summariser->summary->pieces, piece);
        instructions = event->instructions;
        step = event->blocks;
        summariser->program = event->kind == FLOW_PROGRAM ? event->value : summariser->program;
    }
    g_assert(instructions == span->end_instruction);
}

Summary *summariser_take(Summariser *summariser)
{
    flush_moves(summariser);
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
    if (piece->is_fresh)
        row++->joined = tip->top;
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
