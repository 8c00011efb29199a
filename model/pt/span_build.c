#include "model/pt/span_build.h"

#include "decode/hash.h"
#include "model/pt/stack_index.h"

enum {
    CACHE_BITS = 13,
    ONE_SPAN_CACHE_BITS = 10,
    BLOCKS_BEFORE_SYSTEM_CALL = 8,
};

// A cached result of stack_settle(): this call, return or jump leads from `top` to `result`.
typedef struct {
    uint64_t blocks; // the event's `from` and `to`
    ContextId top, result;
    uint32_t tree_owner; // of those contexts, as in StackIndex
    bool enters;

    // For the run that ends in the transfer, as in Run.
    uint8_t mode, exit;
    bool taken;
    Place next; // the place of `to`
} SettledTransfer;

struct TransferCache {
    size_t mask;
    SettledTransfer slots[]; // direct-mapped
};

typedef struct {
    const Block *blocks;
    const Execution *execution;
    SpanDetail detail;
    Callstack stack;
    const MergedSites *merged_sites; // may be NULL
    Run *runs; // until the tree is sealed, `uncertain_depth` holds StackTip.anchor, whose depth is not yet
               // known
    bool has_anchors;
    size_t count;
    Run *unfinished;         // the last code run, until it is known where flow went from there
    const Block *last_block; // of that run
    uint64_t time, bias;
    uint32_t step;
    TransferCache *cache;
    uint32_t tree_owner;
} SpanBuilder;

static TransferCache *cache_of_size(unsigned bits)
{
    TransferCache *cache = g_malloc0(sizeof(TransferCache) + (sizeof(SettledTransfer) << bits));
    cache->mask = ((size_t)1 << bits) - 1;
    return cache;
}

TransferCache *transfer_cache_new(void)
{
    return cache_of_size(CACHE_BITS);
}

static SettledTransfer *slot_for(TransferCache *cache, const FlowEvent *event, ContextId top)
{
    return &cache->slots[(hash_word(event->value, CACHE_BITS) ^ top) & cache->mask];
}

static bool slot_holds(const SettledTransfer *slot, const FlowEvent *event, ContextId top,
                       uint32_t tree_owner)
{
    return slot->blocks == event->value && slot->top == top && slot->tree_owner == tree_owner;
}

// Tells the last code run where flow went next.
static void finish_run(SpanBuilder *builder, Place next)
{
    Run *run = g_steal_pointer(&builder->unfinished);
    if (!run || !block_took_branch(builder->last_block, next))
        return;

    run->taken = true;
    run->target = next;
}

static Run *add_run(SpanBuilder *builder, RunKind kind, Place place)
{
    builder->has_anchors |= builder->stack.state.tip.anchor != ROOT_CONTEXT;
    Run *run = &builder->runs[builder->count++];
    *run = (Run){
        .address = place == NO_PLACE ? 0 : place_address(place) + builder->bias,
        .place = place,
        .time = builder->time,
        .step = builder->step,
        .context = builder->stack.state.tip.top,
        .uncertain_depth = builder->stack.state.tip.anchor,
        .task_switch = builder->stack.state.task_switch,
        .kind = kind,
    };
    return run;
}

// Adds a run of this many instructions, from the start of `first` to the end of `last`.
static void add_code_run(SpanBuilder *builder, const Block *first, const Block *last, uint32_t instructions)
{
    finish_run(builder, first->place);

    Run *run = add_run(builder, RUN_CODE, first->place);
    if (instructions == first->instructions) {
        run->lengths = first->lengths;
        run->revision = block_revision(first);
        run->size = first->size;
    }
    run->instructions = (uint8_t)instructions;
    run->mode = last->mode;
    run->exit = last->exit;
    run->entered = builder->stack.state.tip.entered;
    run->switched = builder->stack.state.switched;

    builder->unfinished = run;
    builder->last_block = last;
    callstack_note_run(&builder->stack);
    builder->step += instructions;
}

// Adds the basic blocks as few runs. A system call may leave no event, so its block stays a run of its own.
static void add_merged_code(SpanBuilder *builder, const BlockId *path, const BlockId *end)
{
    const Block *blocks = builder->blocks;
    while (path < end) {
        const Block *first = &blocks[*path++];
        uint32_t taken = first->instructions;
        for (; path < end && first->exit != INSTRUCTION_FAR_CALL; path++) {
            if (taken + blocks[*path].instructions > UINT8_MAX || blocks[*path].exit == INSTRUCTION_FAR_CALL)
                break;
            taken += blocks[*path].instructions;
        }
        add_code_run(builder, first, &blocks[path[-1]], taken);
    }
}

// The inner loop for SPAN_BLOCKS. It does what add_code_run() does, for basic blocks that follow a run of
// code with no event between, and so share most of that run's fields.
static void add_further_blocks(SpanBuilder *builder, const BlockId *path, const BlockId *end)
{
    const Block *blocks = builder->blocks, *last = builder->last_block;
    const uint64_t time = builder->time, bias = builder->bias;
    const StackTip tip = builder->stack.state.tip;
    Run *run = builder->unfinished;
    uint32_t step = builder->step;
    for (; path < end; path++) {
        const Block *block = &blocks[*path];
        bool is_taken = block_took_branch(last, block->place);
        run->taken = is_taken;
        run->target = is_taken ? block->place : NO_PLACE;

        *++run = (Run){
            .address = place_address(block->place) + bias,
            .place = block->place,
            .lengths = block->lengths,
            .time = time,
            .step = step,
            .context = tip.top,
            .uncertain_depth = tip.anchor,
            .task_switch = NO_DECISION,
            .revision = block_revision(block),
            .size = block->size,
            .instructions = block->instructions,
            .kind = RUN_CODE,
            .mode = block->mode,
            .exit = block->exit,
        };
        step += block->instructions;
        last = block;
    }

    builder->unfinished = run;
    builder->last_block = last;
    builder->step = step;
    builder->count = (size_t)(run + 1 - builder->runs);
}

static void add_code(SpanBuilder *builder, const BlockId *path, const BlockId *end)
{
    // The blocks just before a system call stay apart, since one of them usually loads its number.
    if (builder->detail == SPAN_TRANSFERS) {
        const BlockId *apart = end;
        if (builder->blocks[end[-1]].exit == INSTRUCTION_FAR_CALL)
            apart -= MIN(end - path, BLOCKS_BEFORE_SYSTEM_CALL);
        add_merged_code(builder, path, apart);
        path = apart;
    }

    if (path == end)
        return;
    const Block *first = &builder->blocks[*path];
    add_code_run(builder, first, first, first->instructions);
    add_further_blocks(builder, path + 1, end);
}

// Adds a gap or an interrupt.
static void add_stop(SpanBuilder *builder, const Session *session, RunKind kind, const FlowEvent *event)
{
    finish_run(builder, event->value);
    Run *run = add_run(builder, kind, event->value);
    run->cause = kind == RUN_GAP ? event->cause : 0;
    run->goes_on = kind == RUN_GAP && event->goes_on;

    // The place may lie in another binary than the last code, in which case the bias does not apply to it.
    const MemoryMap *memory_map = image_memory_map(session->image, builder->execution->pid, builder->time);
    if (place_binary(run->place) == UNMAPPED_BINARY)
        run->address = place_address(run->place);
    else if (memory_map_place(memory_map, run->address) != run->place)
        run->address = 0;
}

static FlowEvent event_to_unwind(const SpanBuilder *builder, const FlowEvent *event)
{
    return builder->merged_sites ? merged_sites_apply(builder->merged_sites, event) : *event;
}

// The quick way for a call, return or jump. False if the event needs callstack_apply().
static bool settle_transfer(SpanBuilder *builder, const FlowEvent *event)
{
    StackTip *tip = &builder->stack.state.tip;
    if (event->kind > FLOW_JUMP || tip->anchor != ROOT_CONTEXT || tip->entered || builder->stack.resync)
        return false;

    SettledTransfer *settled = slot_for(builder->cache, event, tip->top);
    if (!slot_holds(settled, event, tip->top, builder->tree_owner)) {
        StackTip after = *tip;
        FlowEvent unwound = event_to_unwind(builder, event);
        if (!stack_settle(&builder->stack.frames, &after, &unwound))
            return false;

        const Block *from = &builder->blocks[event->from], *to = &builder->blocks[event->to];
        *settled = (SettledTransfer){.blocks = event->value,
                                     .top = tip->top,
                                     .result = after.top,
                                     .tree_owner = builder->tree_owner,
                                     .enters = after.entered,
                                     .mode = from->mode,
                                     .exit = from->exit,
                                     .taken = block_took_branch(from, to->place),
                                     .next = to->place};
    }

    tip->top = settled->result;
    tip->entered = settled->enters;
    return true;
}

static void take_event(SpanBuilder *builder, const Session *session, const FlowEvent *event)
{
    switch (event->kind) {
    case FLOW_CALL:
    case FLOW_RETURN:
    case FLOW_JUMP:
    case FLOW_ENTER:
        finish_run(builder, builder->blocks[event->to].place);
        break;
    case FLOW_LEAVE:
        if (event->last_length == 0 && event->value != NO_PLACE)
            finish_run(builder, event->value);
        break;
    case FLOW_ARRIVE:
        finish_run(builder, NO_PLACE);
        break;
    case FLOW_GAP:
    case FLOW_INTERRUPT:
        add_stop(builder, session, event->kind == FLOW_GAP ? RUN_GAP : RUN_INTERRUPT, event);
        break;
    case FLOW_TRANSACTION_BEGIN:
    case FLOW_TRANSACTION_COMMIT:
    case FLOW_TRANSACTION_ABORT:
        add_run(builder, RUN_TRANSACTION_BEGIN + (event->kind - FLOW_TRANSACTION_BEGIN), NO_PLACE);
        break;
    case FLOW_PTWRITE:
        add_run(builder, RUN_PTWRITE, NO_PLACE)->value = event->value;
        break;
    case FLOW_TIME:
        builder->time = trace_clamp_time(builder->execution, event->value);
        break;
    case FLOW_REBASE:
        builder->bias = event->value;
        break;
    default:
        break;
    }

    if (event->kind >= FIRST_PASSIVE_EVENT || settle_transfer(builder, event))
        return;
    FlowEvent unwound = event_to_unwind(builder, event);
    bool was_replaced = builder->stack.state.was_replaced;
    callstack_apply(&builder->stack, &unwound);
    if (!was_replaced && builder->stack.state.was_replaced)
        add_run(builder, RUN_EXEC, NO_PLACE);
}

// Whether nothing is pending, so that the next run depends only on its code and its context.
static bool is_at_rest(const SpanBuilder *builder)
{
    const StackState *state = &builder->stack.state;
    return !builder->unfinished && state->tip.anchor == ROOT_CONTEXT && !state->switched &&
           state->task_switch == NO_DECISION && !builder->stack.resync;
}

static bool has_system_call(const Block *blocks, const BlockId *path, const BlockId *end)
{
    for (; path < end; path++)
        if (blocks[*path].exit == INSTRUCTION_FAR_CALL)
            return true;
    return false;
}

// The inner loop for SPAN_TRANSFERS. It does what add_code() and take_event() do, for as long as each event
// is a cached transfer after one run of code. It takes the events after `last`, and returns the last one
// taken.
static const FlowEvent *add_cached_transfers(SpanBuilder *builder, const Flow *flow, const FlowEvent *last,
                                             const FlowEvent *end)
{
    if (last + 1 == end || last[1].blocks == last->blocks)
        return last;

    TransferCache *cache = builder->cache;
    const uint64_t time = builder->time, bias = builder->bias;
    const uint32_t tree_owner = builder->tree_owner;
    StackTip tip = builder->stack.state.tip;
    uint32_t step = builder->step;
    Place place = builder->blocks[flow->path[last->blocks]].place;
    Run *run = builder->runs + builder->count;
    for (const FlowEvent *event = last + 1; event < end && event->kind <= FLOW_JUMP; last = event++) {
        uint32_t instructions = event->instructions - last->instructions;
        const SettledTransfer *settled = slot_for(cache, event, tip.top);
        if (instructions == 0 || instructions > UINT8_MAX || !slot_holds(settled, event, tip.top, tree_owner))
            break;
        if (flow->has_system_calls &&
            has_system_call(builder->blocks, flow->path + last->blocks, flow->path + event->blocks))
            break;

        *run++ = (Run){
            .address = place_address(place) + bias,
            .place = place,
            .target = settled->taken ? settled->next : NO_PLACE,
            .time = time,
            .step = step,
            .context = tip.top,
            .task_switch = NO_DECISION,
            .instructions = (uint8_t)instructions,
            .kind = RUN_CODE,
            .mode = settled->mode,
            .exit = settled->exit,
            .taken = settled->taken,
            .entered = tip.entered,
        };
        step += instructions;
        place = settled->next;
        tip.top = settled->result;
        tip.entered = settled->enters;
    }

    builder->stack.state.tip = tip;
    builder->step = step;
    builder->count = (size_t)(run - builder->runs);
    return last;
}

static void add_runs(SpanBuilder *builder, const Session *session, const Flow *flow, Position position)
{
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, position.span);
    size_t most_runs =
        (size_t)(span->end_block - span->first_block) + (span->end_event - span->first_event) + 1;
    builder->runs = g_new(Run, most_runs);
    builder->time = trace_clamp_time(builder->execution, span->start_time);
    builder->bias = span->bias;

    // The stack at the span's start has taken the hole already.
    GapCause cause;
    if (holes_precede(session, position, &cause))
        add_run(builder, RUN_GAP, NO_PLACE)->cause = cause;

    uint32_t done = span->first_block;
    const FlowEvent *end = flow->events + span->end_event;
    for (const FlowEvent *event = flow->events + span->first_event; event < end; event++) {
        if (event->blocks > done)
            add_code(builder, flow->path + done, flow->path + event->blocks);
        take_event(builder, session, event);
        if (builder->detail == SPAN_TRANSFERS && is_at_rest(builder))
            event = add_cached_transfers(builder, flow, event, end);
        done = event->blocks;
    }
    finish_run(builder, NO_PLACE);
}

const Span *span_build(const Session *session, const TimedBlock *block, const Flow *flow, uint32_t index,
                       SpanDetail detail, TransferCache *cache)
{
    const FlowSpan *source = &g_array_index(flow->spans, FlowSpan, index);
    Graph *graph = session->trace->graph;
    Span *span = span_new();
    g_autoptr(HeldSpan) held = span;
    span->position = (Position){.offset = block->block.offset, .stream = block->stream, .span = index};
    span->execution = trace_span_execution(session, block->stream, source);
    SpanBuilder builder = {.blocks = graph->blocks,
                           .detail = detail,
                           .execution = schedule_execution(session->schedule, span->execution)};
    span->thread = builder.execution->thread;

    const StackIndex *stack_index = session->trace->stack_indexes[span->thread];
    const SpanRecord *record =
        stack_index ? stack_index_find_span(stack_index, span->execution, span->position) : NULL;
    g_autoptr(GArray) decisions = g_array_new(false, false, sizeof(ResyncDecision));
    if (record) {
        callstack_init_replay(&builder.stack, graph, stack_index->tree, stack_index->decisions,
                              &record->start);
        builder.merged_sites = stack_index->merged_sites;
        builder.tree_owner = stack_index->tree_owner;
    } else {
        span->own_tree = context_tree_new();
        callstack_init(&builder.stack, graph, span->own_tree, decisions);
    }

    g_autofree TransferCache *own_cache = cache && record ? NULL : cache_of_size(ONE_SPAN_CACHE_BITS);
    builder.cache = own_cache ? own_cache : cache;
    add_runs(&builder, session, flow, span->position);
    callstack_clear(&builder.stack);
    if (span->own_tree)
        context_tree_seal(span->own_tree);

    span->tree = builder.stack.frames.tree;
    span->is_partial = !record;
    span->ends = span_ends_of(flow, span->position, span->execution);
    span->runs = builder.runs;
    span->run_count = builder.count;
    span->instructions = builder.step;

    for (size_t i = 0; builder.has_anchors && i < builder.count; i++) {
        ContextId anchor = builder.runs[i].uncertain_depth;
        if (anchor != ROOT_CONTEXT)
            builder.runs[i].uncertain_depth =
                span->tree->contexts[context_tree_outermost_proven(span->tree, anchor)].depth - 1;
    }

    span->flow_log = flow_log_new();
    flow_log_add_span(span->flow_log, session, block->stream, flow, index);
    return builder.count > 0 ? g_steal_pointer(&held) : NULL;
}
