// An example. A span begins somewhere in parse(), which main() has called, but the span cannot know that:
//
//     main() { parse(); emit(); }         parse() { lex(); lex(); }
//
//     Flow                SummaryRow that gets the instructions   SummaryPiece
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

#include "decode/hash.h"
#include "unwind/summary_private.h"

enum {
    TRANSITION_BITS = 13,
    MAX_KNOWN_CONTEXTS = 1 << 16,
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

// What one of the decoder's fragments did to the stack when it last ran, since the last fresh piece began.
typedef struct {
    ContextId top; // ROOT_CONTEXT, which is never the top here, if it has not run
    ContextId result;
    uint32_t repeats; // how often it has run at `top` since, which is not yet in any row
    bool enters;
    bool is_listed; // in `used_fragments`
} FragmentEffect;

// How much of a span or a fragment has been summarised.
typedef struct {
    const BlockId *path;
    const FlowEvent *event;        // the next to take
    uint32_t instructions, blocks; // as that event counts them
} FlowCursor;

// Spans run much the same code, so contexts and transitions are kept from one span to the next. In the
// summariser's tree, all pieces share one root.
struct Summariser {
    const Graph *graph;
    const MergedSites *merged_sites; // may be NULL
    BlockCounter *block_counter;     // may be NULL
    StackFrames frames;
    ContextId root;
    RowStamp *row_stamps; // by ContextId
    uint32_t row_stamp_capacity;
    uint32_t stamp;                               // changes with each fresh piece
    Transition transitions[1 << TRANSITION_BITS]; // a direct-mapped cache
    GPtrArray *weighted_transitions;              // Transition: those whose weight is not yet in a row

    const FragmentTable *fragments;
    FragmentEffect *effects; // by FragmentId
    GArray *used_fragments;  // FragmentId: those that have an effect

    Summary *summary;   // the open summary
    SummaryPiece piece; // its open piece
    uint32_t root_row;  // of its last fresh piece
    ContextId top;
    uint64_t program;
};

static void reset_contexts(Summariser *summariser)
{
    context_tree_clear(summariser->frames.tree);
    summariser->root = context_tree_add_unique(summariser->frames.tree, &unknown_callers);
    memset(summariser->transitions, 0, sizeof summariser->transitions);
}

Summariser *summariser_new(const Graph *graph, const BlockFilter *filter)
{
    Summariser *summariser = g_aligned_alloc0(1, sizeof(Summariser), _Alignof(Summariser));
    summariser->graph = graph;
    summariser->block_counter = filter ? block_counter_new(graph, filter) : NULL;
    summariser->weighted_transitions = g_ptr_array_new();
    summariser->frames = (StackFrames){.tree = context_tree_new(), .blocks = graph->blocks};
    summariser->row_stamp_capacity = summariser->frames.tree->capacity;
    summariser->row_stamps = g_new0(RowStamp, summariser->row_stamp_capacity);
    summariser->effects = g_new0(FragmentEffect, MAX_FRAGMENTS);
    summariser->used_fragments = g_array_new(false, false, sizeof(FragmentId));
    reset_contexts(summariser);
    return summariser;
}

void summariser_free(Summariser *summariser)
{
    if (!summariser)
        return;
    summary_free(summariser->summary);
    block_counter_free(summariser->block_counter);
    context_tree_free(summariser->frames.tree);
    g_free(summariser->row_stamps);
    g_ptr_array_unref(summariser->weighted_transitions);
    g_free(summariser->effects);
    g_array_unref(summariser->used_fragments);
    g_aligned_free(summariser);
}

void summariser_merge_sites(Summariser *summariser, const MergedSites *sites)
{
    g_assert(!summariser->summary);
    if (sites != summariser->merged_sites)
        reset_contexts(summariser);
    summariser->merged_sites = sites;
}

static FlowEvent event_to_unwind(const Summariser *summariser, const FlowEvent *event)
{
    return summariser->merged_sites ? merged_sites_apply(summariser->merged_sites, event) : *event;
}

// The context's row in the current piece, which is added if need be. A parent nearly always has its row
// before its child; only the frame that folds tail calls may not. So the recursion is at most one deep.
static uint32_t row_of(Summariser *summariser, ContextId id)
{
    if (summariser->row_stamps[id].stamp == summariser->stamp)
        return summariser->row_stamps[id].row;

    SummaryRow row = {.context = *stack_frames_at(&summariser->frames, id)};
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
        g_array_index(summariser->summary->rows, SummaryRow, transition->row).weight += transition->weight;
    transition->weight = 0;
}

// Caches in `transition` what the event does at `top`. False if the event cannot be settled.
static bool learn_transition(Summariser *summariser, Transition *transition, ContextId top,
                             const FlowEvent *event)
{
    // In cold code the next event misses too, and its blocks are not in the CPU's caches.
    if (event[1].kind <= FLOW_JUMP) {
        __builtin_prefetch(&summariser->graph->blocks[event[1].from]);
        __builtin_prefetch(&summariser->graph->blocks[event[1].to]);
    }

    StackTip tip = {.top = top};
    FlowEvent unwound = event_to_unwind(summariser, event);
    if (!stack_settle(&summariser->frames, &tip, &unwound))
        return false;

    flush_transition(summariser, transition);
    *transition =
        (Transition){.blocks = event->value,
                     .top = top,
                     .result = tip.top,
                     .enters = tip.entered,
                     .counts_blocks = summariser->block_counter &&
                                      block_counter_wants(summariser->block_counter, event->from, event->to)};

    uint32_t capacity = summariser->frames.tree->capacity;
    if (capacity > summariser->row_stamp_capacity) {
        summariser->row_stamps = g_renew(RowStamp, summariser->row_stamps, capacity);
        memset(summariser->row_stamps + summariser->row_stamp_capacity, 0,
               (capacity - summariser->row_stamp_capacity) * sizeof(RowStamp));
        summariser->row_stamp_capacity = capacity;
    }
    return true;
}

// Takes the flow up to the first event that cannot be settled, as having run `times` times. A span and a
// fragment always end in such an event. The cursor's `blocks` stays at the last transfer: the caller counts
// the rest.
static inline __attribute__((always_inline)) void take_transfers(Summariser *summariser, FlowCursor *cursor,
                                                                 uint32_t times)
{
    const FlowEvent start = {.instructions = cursor->instructions, .blocks = cursor->blocks};
    const FlowEvent *event = cursor->event, *last = &start;
    ContextId top = summariser->top;
    bool entered = false;
    for (;; event++) {
        uint32_t hash = hash_word(event->value, TRANSITION_BITS);
        Transition *transition = &summariser->transitions[(hash ^ top) % (1 << TRANSITION_BITS)];
        if (G_UNLIKELY(event->kind > FLOW_JUMP || transition->blocks != event->value ||
                       transition->top != top)) {
            if (event->kind >= FIRST_PASSIVE_EVENT)
                continue;
            if (event->kind > FLOW_JUMP || !learn_transition(summariser, transition, top, event))
                break;
        }

        if (G_UNLIKELY(transition->weight == 0)) {
            transition->row = row_of(summariser, top);
            g_ptr_array_add(summariser->weighted_transitions, transition);
        }
        transition->weight += (uint64_t)times * (event->instructions - last->instructions);
        if (transition->counts_blocks)
            block_counter_add(summariser->block_counter, transition->row, cursor->path + last->blocks,
                              cursor->path + event->blocks, event->to, times);
        last = event;
        top = transition->result;
        entered = transition->enters;
    }

    // The instructions after the last transfer.
    uint32_t row = row_of(summariser, top);
    g_array_index(summariser->summary->rows, SummaryRow, row).weight +=
        (uint64_t)times * (event->instructions - last->instructions);
    summariser->top = top;
    summariser->piece.top = row;
    if (event->instructions > cursor->instructions) {
        summariser->piece.has_run = true;
        summariser->piece.entered = entered && event->instructions == last->instructions;
    }

    cursor->event = event;
    cursor->instructions = event->instructions;
    cursor->blocks = last->blocks;
}

// The same in a fragment, with all blocks counted.
static void take_fragment_transfers(Summariser *summariser, FlowCursor *cursor, uint32_t times)
{
    take_transfers(summariser, cursor, times);

    const BlockId *rest = cursor->path + cursor->blocks, *end = cursor->path + cursor->event->blocks;
    if (summariser->block_counter && rest < end &&
        block_counter_wants(summariser->block_counter, *rest, *end))
        block_counter_add(summariser->block_counter, summariser->piece.top, rest, end, *end, times);
    cursor->blocks = cursor->event->blocks;
}

static FlowCursor fragment_start(const Summariser *summariser, FragmentId id)
{
    const FragmentTable *table = summariser->fragments;
    return (FlowCursor){
        .path = table->path + table->fragments[id].first_block,
        .event = table->events + table->fragments[id].first_event,
    };
}

// Adds a fragment's repeats to the rows, which its first run has made.
static void flush_effect(Summariser *summariser, FragmentId id)
{
    FragmentEffect *effect = &summariser->effects[id];
    if (effect->repeats == 0)
        return;

    SummaryPiece piece = summariser->piece;
    ContextId top = summariser->top;
    summariser->top = effect->top;
    FlowCursor cursor = fragment_start(summariser, id);
    take_fragment_transfers(summariser, &cursor, effect->repeats);
    effect->repeats = 0;
    summariser->top = top;
    summariser->piece = piece;
}

// Brings the rows up to date, and forgets all that refers to them.
static void flush_caches(Summariser *summariser)
{
    for (guint i = 0; i < summariser->used_fragments->len; i++) {
        FragmentId id = g_array_index(summariser->used_fragments, FragmentId, i);
        flush_effect(summariser, id);
        summariser->effects[id] = (FragmentEffect){0};
    }
    g_array_set_size(summariser->used_fragments, 0);

    for (guint i = 0; i < summariser->weighted_transitions->len; i++)
        flush_transition(summariser, summariser->weighted_transitions->pdata[i]);
    g_ptr_array_set_size(summariser->weighted_transitions, 0);
}

static void begin_piece(Summariser *summariser, bool is_fresh)
{
    summariser->piece = (SummaryPiece){.first_row = summariser->summary->rows->len, .is_fresh = is_fresh};
    if (!is_fresh)
        return;

    flush_caches(summariser);
    if (summariser->frames.tree->count > MAX_KNOWN_CONTEXTS)
        reset_contexts(summariser);

    if (++summariser->stamp == 0) {
        memset(summariser->row_stamps, 0, summariser->row_stamp_capacity * sizeof(RowStamp));
        summariser->stamp = 1;
    }

    summariser->top = summariser->root;
    summariser->root_row = row_of(summariser, summariser->root);
}

static void end_piece(Summariser *summariser, const FlowEvent *event)
{
    summariser->piece.end_row = summariser->summary->rows->len;
    summariser->piece.event = event_to_unwind(summariser, event);
    g_array_append_val(summariser->summary->pieces, summariser->piece);
    if (event->kind == FLOW_PROGRAM)
        summariser->program = event->value;
}

// Takes a fragment event by event, and remembers its effect if all of its events could be settled.
static __attribute__((noinline)) void run_fragment(Summariser *summariser, FragmentId id)
{
    flush_effect(summariser, id);

    ContextId top = summariser->top;
    FlowCursor cursor = fragment_start(summariser, id);
    take_fragment_transfers(summariser, &cursor, 1);
    if (cursor.event->kind == FLOW_FRAGMENTS_END) {
        FragmentEffect *effect = &summariser->effects[id];
        if (!effect->is_listed)
            g_array_append_val(summariser->used_fragments, id);
        *effect = (FragmentEffect){
            .top = top, .result = summariser->top, .enters = summariser->piece.entered, .is_listed = true};
    }

    while (cursor.event->kind != FLOW_FRAGMENTS_END) {
        end_piece(summariser, cursor.event++);
        begin_piece(summariser, true);
        take_fragment_transfers(summariser, &cursor, 1);
    }
}

static void take_fragments(Summariser *summariser, const FragmentId *id, const FragmentId *end)
{
    FragmentEffect *effects = summariser->effects;
    while (id < end) {
        // The inner loop: a fragment that runs where it ran last time is only counted.
        const FragmentId *first = id;
        ContextId top = summariser->top;
        for (; id < end && G_LIKELY(effects[*id].top == top); id++) {
            effects[*id].repeats++;
            top = effects[*id].result;
        }

        if (id > first) {
            summariser->top = top;
            summariser->piece.has_run = true;
            summariser->piece.entered = effects[id[-1]].enters;
        }
        if (id < end)
            run_fragment(summariser, *id++);
    }
}

// Takes the span's flow up to the next event that ends a piece.
static void fill_piece(Summariser *summariser, const Flow *flow, const FlowSpan *span, FlowCursor *cursor)
{
    for (;;) {
        take_transfers(summariser, cursor, 1);
        const FlowEvent *event = cursor->event;
        if (summariser->block_counter)
            block_counter_add_until(summariser->block_counter, summariser->piece.top, flow, span,
                                    cursor->blocks, event);
        cursor->blocks = event->blocks;
        if (event->kind != FLOW_FRAGMENTS)
            return;

        summariser->fragments = flow->fragments;
        take_fragments(summariser, flow->fragment_ids + event->from, flow->fragment_ids + event->to);
        cursor->instructions = event[1].instructions;
        cursor->event = event + 2;
    }
}

static Summary *summary_new(const Graph *graph)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){
        .blocks = graph->blocks,
        .rows = g_array_new(false, false, sizeof(SummaryRow)),
        .pieces = g_array_new(false, false, sizeof(SummaryPiece)),
    };
    return summary;
}

// If flow goes straight on from where the last span paused, returns the event by which flow arrives; else
// NULL.
static const FlowEvent *find_seam(const Summariser *summariser, const FlowEvent *event, const FlowEvent *end)
{
    const GArray *pieces = summariser->summary->pieces;
    const SummaryPiece *last = pieces->len ? &g_array_index(pieces, SummaryPiece, pieces->len - 1) : NULL;
    if (!last || !last->has_run || last->event.kind != FLOW_LEAVE || last->event.is_call ||
        event->kind != FLOW_PROGRAM || event->value != summariser->program)
        return NULL;
    // Only a fresh piece lets the summariser's tree be emptied.
    if (summariser->summary->rows->len - summariser->root_row > MAX_KNOWN_CONTEXTS)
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

    FlowCursor cursor = {.path = flow->path,
                         .event = first,
                         .instructions = span->first_instruction,
                         .blocks = span->first_block};
    for (; cursor.event < end; cursor.event++) {
        begin_piece(summariser, !seam || cursor.event > seam + 1);
        summariser->piece.begins_span = cursor.event == first;
        fill_piece(summariser, flow, span, &cursor);
        end_piece(summariser, cursor.event);
    }
    g_assert(cursor.instructions == span->end_instruction);
}

size_t summariser_rows(const Summariser *summariser)
{
    return summariser->summary ? summariser->summary->rows->len : 0;
}

Summary *summariser_take(Summariser *summariser)
{
    if (!summariser->summary)
        return NULL;

    flush_caches(summariser);
    if (summariser->block_counter)
        summariser->summary->block_counts = block_counter_take(summariser->block_counter);
    return g_steal_pointer(&summariser->summary);
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->rows);
    g_array_unref(summary->pieces);
    block_counts_clear(&summary->block_counts);
    g_free(summary);
}
