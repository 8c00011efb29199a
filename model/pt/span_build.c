#include "model/pt/span_build.h"

#include "decode/hash.h"
#include "model/pt/stack_index.h"

enum {
    SETTLED_BITS = 10
};

// A cached result of stack_settle(): this call, return or jump leads from `top` to `result`.
typedef struct {
    uint64_t blocks; // the event's `from` and `to`
    ContextId top, result;
    bool enters;
} SettledTransfer;

typedef struct {
    const Block *blocks;
    const Execution *execution;
    SpanDetail detail;
    Callstack stack;
    const MergedSites *merged_sites; // may be NULL
    Run *runs;
    ContextId *anchors; // per run, StackTip.anchor: its depth is known only once the tree is sealed
    size_t count;
    Run *unfinished;         // the last code run, until it is known where flow went from there
    const Block *last_block; // of that run
    uint64_t time, bias;
    uint32_t step;
    SettledTransfer settled[1 << SETTLED_BITS]; // direct-mapped
} SpanBuilder;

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
    builder->anchors[builder->count] = builder->stack.state.tip.anchor;
    Run *run = &builder->runs[builder->count++];
    *run = (Run){
        .address = place == NO_PLACE ? 0 : place_address(place) + builder->bias,
        .place = place,
        .time = builder->time,
        .step = builder->step,
        .context = builder->stack.state.tip.top,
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

static void add_code(SpanBuilder *builder, const BlockId *path, const BlockId *end)
{
    if (builder->detail == SPAN_TRANSFERS) {
        add_merged_code(builder, path, end);
        return;
    }

    for (; path < end; path++) {
        const Block *block = &builder->blocks[*path];
        add_code_run(builder, block, block, block->instructions);
    }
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

    SettledTransfer *settled =
        &builder->settled[(hash_word(event->value, SETTLED_BITS) ^ tip->top) % (1 << SETTLED_BITS)];
    if (settled->blocks != event->value || settled->top != tip->top) {
        StackTip after = *tip;
        FlowEvent unwound = event_to_unwind(builder, event);
        if (!stack_settle(&builder->stack.frames, &after, &unwound))
            return false;
        *settled = (SettledTransfer){
            .blocks = event->value, .top = tip->top, .result = after.top, .enters = after.entered};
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

static void add_runs(SpanBuilder *builder, const Session *session, const Flow *flow, Position position)
{
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, position.span);
    size_t most_runs =
        (size_t)(span->end_block - span->first_block) + (span->end_event - span->first_event) + 1;
    builder->runs = g_new(Run, most_runs);
    builder->anchors = g_new(ContextId, most_runs);
    builder->time = trace_clamp_time(builder->execution, span->start_time);
    builder->bias = span->bias;

    // The stack at the span's start has taken the hole already.
    GapCause cause;
    if (holes_precede(session, position, &cause))
        add_run(builder, RUN_GAP, NO_PLACE)->cause = cause;

    uint32_t done = span->first_block;
    for (uint32_t i = span->first_event; i < span->end_event; i++) {
        const FlowEvent *event = &flow->events[i];
        if (event->blocks > done)
            add_code(builder, flow->path + done, flow->path + event->blocks);
        done = event->blocks;
        take_event(builder, session, event);
    }
    finish_run(builder, NO_PLACE);
}

const Span *span_build(const Session *session, const TimedBlock *block, const Flow *flow, uint32_t index,
                       SpanDetail detail)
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
    } else {
        span->own_tree = context_tree_new();
        callstack_init(&builder.stack, graph, span->own_tree, decisions);
    }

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

    g_autofree ContextId *anchors = builder.anchors;
    for (size_t i = 0; i < builder.count; i++)
        if (anchors[i] != ROOT_CONTEXT)
            builder.runs[i].uncertain_depth =
                span->tree->contexts[context_tree_outermost_proven(span->tree, anchors[i])].depth - 1;

    span->flow_log = flow_log_new();
    flow_log_add_span(span->flow_log, session, block->stream, flow, index);
    return builder.count > 0 ? g_steal_pointer(&held) : NULL;
}
