#include "model/contexts/count_flat.h"

#include "model/contexts/scope_filter.h"
#include "model/pt/flow_stats.h"
#include "model/pt/indexer.h"
#include "model/pt/span_find.h"

typedef struct {
    Session *session;
    const FlowRange *flow_range;
    ScopeFilter filter;
    ThreadCounts *total;
} FlatPass;

typedef struct {
    BlockCounter *counter;
    Counters *ranges, *branches;
    bool has_gaps;

    // How often each of the decoder's fragments has run in this batch.
    const FragmentTable *fragments;
    uint32_t runs[MAX_FRAGMENTS];
    FragmentId used[MAX_FRAGMENTS];
    uint32_t used_count;
} FlatWorker;

static void *start_worker(void *data)
{
    const FlatPass *pass = data;
    FlatWorker *worker = g_new0(FlatWorker, 1);
    worker->counter = block_counter_new(pass->session->trace->graph, &pass->filter.blocks);
    worker->ranges = counters_new();
    worker->branches = counters_new();
    return worker;
}

static void finish_worker(void *data, void *state)
{
    ThreadCounts *total = ((FlatPass *)data)->total;
    g_autofree FlatWorker *worker = state;
    counters_merge(total->ranges, worker->ranges);
    counters_merge(total->branches, worker->branches);
    total->uncertain[ROOT_CONTEXT] |= worker->has_gaps;

    block_counter_free(worker->counter);
    counters_free(worker->ranges);
    counters_free(worker->branches);
}

static void count_fragments(FlatWorker *worker, const Flow *flow, const FlowEvent *event)
{
    worker->fragments = flow->fragments;
    for (const FragmentId *id = flow->fragment_ids + event->from; id < flow->fragment_ids + event->to; id++)
        if (G_UNLIKELY(worker->runs[*id]++ == 0))
            worker->used[worker->used_count++] = *id;
}

static void end_batch(void *data, void *state)
{
    const FlatPass *pass = data;
    FlatWorker *worker = state;
    for (uint32_t i = 0; i < worker->used_count; i++) {
        FragmentId id = worker->used[i];
        const Fragment *fragment = &worker->fragments->fragments[id];
        const BlockId *path = worker->fragments->path + fragment->first_block, *end = path + fragment->blocks;
        block_counter_add(worker->counter, 0, path, end, *end, worker->runs[id]);
        worker->runs[id] = 0;
    }
    worker->used_count = 0;

    BlockCounts counts = block_counter_take(worker->counter);
    block_counts_add_to(&counts, pass->session->trace->graph->blocks, NULL, worker->ranges, worker->branches);
    block_counts_clear(&counts);
}

// To user code, a kernel whose code is missing is the same as a kernel that is not traced.
static bool hides_flow(GapCause cause, Place place)
{
    return cause != GAP_MISSING_CODE || (place != NO_PLACE && !address_is_kernel(place_address(place)));
}

static void count_whole_span(FlatWorker *worker, const Flow *flow, const FlowSpan *span)
{
    // The path goes straight on across transfers and passive events, so only the other events cut it.
    uint32_t counted = span->first_block;
    for (const FlowEvent *event = flow->events + span->first_event; event < flow->events + span->end_event;
         event++) {
        if (event->kind <= FLOW_JUMP || event->kind >= FIRST_PASSIVE_EVENT)
            continue;

        block_counter_add_until(worker->counter, 0, flow, span, counted, event);
        counted = event->blocks;
        if (event->kind == FLOW_FRAGMENTS)
            count_fragments(worker, flow, event);
        if (event->kind == FLOW_GAP)
            worker->has_gaps |= hides_flow(event->cause, event->value);
    }
}

// For a span that the selection cuts, which needs its times and its instructions one by one.
static void count_cut_span(const FlatPass *pass, FlatWorker *worker, Position position)
{
    g_autoptr(HeldSpan) span = span_at(pass->session, position);
    Slice slice;
    if (!span || !flow_range_slice(pass->flow_range, span, &slice))
        return;

    for (const Run *run = span->runs + slice.first_run; run < span->runs + slice.end_run; run++) {
        if (run->kind == RUN_GAP)
            worker->has_gaps |= hides_flow(run->cause, run->place);
        if (run->kind != RUN_CODE)
            continue;

        KeptRange kept = slice_kept_range(&slice, run);
        if (count_scope_has_range(pass->filter.scope, pass->filter.image, kept.first))
            counters_add(worker->ranges, ROOT_CONTEXT, kept.first, kept.last, 1);
        if (kept.target != NO_PLACE &&
            count_scope_has_branch(pass->filter.scope, pass->filter.image, kept.last, kept.target))
            counters_add(worker->branches, ROOT_CONTEXT, kept.last, kept.target, 1);
    }
}

static void count_span(void *data, void *worker, const TimedBlock *block, const Flow *flow, uint32_t index)
{
    const FlatPass *pass = data;
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, index);
    uint32_t execution = trace_span_execution(pass->session, block->stream, span);
    uint64_t offset = block->block.offset;
    TimeWindow times = {.from = span->start_time, .to = span->end_time};

    if (flow_range_has_all(pass->flow_range, execution, offset, times))
        count_whole_span(worker, flow, span);
    else if (flow_range_may_have(pass->flow_range, execution, offset, times))
        count_cut_span(pass, worker, (Position){.offset = offset, .stream = block->stream, .span = index});
}

// Holes lie between spans, so only the flow logs know of them.
static bool has_holes(const FlowRange *flow_range)
{
    const Session *session = flow_range->session;
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        const FlowLog *flow_log = session->trace->flow_logs[thread];
        for (guint i = 0; flow_range->threads[thread] && i < flow_log->losses->len; i++) {
            const FlowLogLoss *loss = &g_array_index(flow_log->losses, FlowLogLoss, i);
            bool is_hole = loss->cause == GAP_PAUSED || loss->cause == GAP_NOT_CAPTURED;
            if (is_hole && flow_range_has_execution(flow_range, loss->execution))
                return true;
        }
    }
    return false;
}

ContextCounts *count_flat(Session *session, const Selection *selection, const CountScope *scope,
                          Progress *progress, GError **error)
{
    g_assert(selection->contexts->len == 0);
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error))
        return NULL;

    g_autoptr(ContextCounts) counts = context_counts_new();
    ContextTree *tree = context_tree_new();
    context_tree_seal(tree);
    FlatPass pass = {.session = session,
                     .flow_range = &flow_range,
                     .total = context_counts_add_thread(counts, NO_INDEX, tree)};
    pass.total->owned_tree = tree;
    pass.total->uncertain = g_new0(bool, 1);
    scope_filter_init(&pass.filter, scope, session->image);

    SpanVisitor visitor = {.data = &pass,
                           .start = start_worker,
                           .finish = finish_worker,
                           .visit = count_span,
                           .end_batch = end_batch};
    if (!indexer_visit(session, &flow_range, &visitor, progress, error))
        return NULL;

    pass.total->uncertain[ROOT_CONTEXT] |= has_holes(&flow_range);
    flow_stats_add_notes(&flow_range, counts->notes);
    return g_steal_pointer(&counts);
}
