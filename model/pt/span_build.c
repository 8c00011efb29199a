#include "model/pt/span_build.h"

#include "model/pt/stack_index.h"

typedef struct {
    const Block *blocks;
    const Execution *execution;
    Callstack stack;
    Run *runs;
    ContextId *anchors; // per run, StackTip.anchor: its depth is known only once the tree is sealed
    size_t count;
    Run *unfinished; // the last code run, until it is known where flow went from there
    uint64_t time, bias;
    uint32_t step;
} SpanBuilder;

// Tells the last code run where flow went next.
static void finish_run(SpanBuilder *builder, Place next)
{
    Run *run = g_steal_pointer(&builder->unfinished);
    if (!run || run->exit == INSTRUCTION_PLAIN || run->exit == INSTRUCTION_PTWRITE)
        return;

    run->taken = run->exit != INSTRUCTION_CONDITIONAL || next != run->place + run->size;
    run->target = run->taken ? next : NO_PLACE;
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
        .kind = kind,
    };
    return run;
}

static void add_code(SpanBuilder *builder, const BlockId *path, const BlockId *end)
{
    for (; path < end; path++) {
        const Block *block = &builder->blocks[*path];
        finish_run(builder, block->place);

        Run *run = add_run(builder, RUN_CODE, block->place);
        run->lengths = block->lengths;
        run->revision = block->revision;
        run->size = block->size;
        run->instructions = block->instructions;
        run->mode = block->mode;
        run->exit = block->exit;
        run->entered = builder->stack.state.tip.entered;
        run->switched = builder->stack.state.switched;

        builder->unfinished = run;
        callstack_note_run(&builder->stack);
        builder->step += block->instructions;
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

    if (event->kind < FIRST_PASSIVE_EVENT)
        callstack_apply(&builder->stack, event);
}

static void add_runs(SpanBuilder *builder, const Session *session, const Flow *flow, const FlowSpan *span)
{
    size_t most_runs = (size_t)(span->end_block - span->first_block) + (span->end_event - span->first_event);
    builder->runs = g_new(Run, most_runs);
    builder->anchors = g_new(ContextId, most_runs);
    builder->time = trace_clamp_time(builder->execution, span->start_time);
    builder->bias = span->bias;

    uint32_t done = span->first_block;
    for (uint32_t i = span->first_event; i < span->end_event; i++) {
        const FlowEvent *event = &flow->events[i];
        add_code(builder, flow->path + done, flow->path + event->blocks);
        done = event->blocks;
        take_event(builder, session, event);
    }
    finish_run(builder, NO_PLACE);
}

const Span *span_build(const Session *session, const TimedBlock *block, const Flow *flow, uint32_t index)
{
    const FlowSpan *source = &g_array_index(flow->spans, FlowSpan, index);
    Graph *graph = session->trace->graph;
    Span *span = span_new();
    g_autoptr(HeldSpan) held = span;
    span->position = (Position){.offset = block->block.offset, .stream = block->stream, .span = index};
    span->execution = trace_span_execution(session, block->stream, source);
    SpanBuilder builder = {.blocks = graph->blocks,
                           .execution = schedule_execution(session->schedule, span->execution)};
    span->thread = builder.execution->thread;

    const StackIndex *stack_index = session->trace->stack_indexes[span->thread];
    const SpanRecord *record =
        stack_index ? stack_index_find_span(stack_index, span->execution, span->position) : NULL;
    g_autoptr(GArray) decisions = g_array_new(false, false, sizeof(ResyncDecision));
    if (record) {
        callstack_init_replay(&builder.stack, graph, stack_index->tree, stack_index->decisions,
                              &record->start);
    } else {
        span->own_tree = context_tree_new();
        callstack_init(&builder.stack, graph, span->own_tree, decisions);
    }

    add_runs(&builder, session, flow, source);
    callstack_clear(&builder.stack);
    if (span->own_tree)
        context_tree_seal(span->own_tree);

    span->tree = builder.stack.frames.tree;
    span->is_partial = !record;
    span->runs = builder.runs;
    span->run_count = builder.count;
    span->instructions = builder.step;

    g_autofree ContextId *anchors = builder.anchors;
    for (size_t i = 0; i < builder.count; i++)
        if (anchors[i] != ROOT_CONTEXT)
            builder.runs[i].uncertain_depth = span->tree->contexts[anchors[i]].depth - 1;

    span->flow_log = flow_log_new();
    flow_log_add_span(span->flow_log, session, block->stream, flow, index);
    return builder.count > 0 ? g_steal_pointer(&held) : NULL;
}
