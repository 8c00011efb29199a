#include "model/pt/walk.h"

#include "model/pt/block_cache.h"
#include "model/pt/flow_range.h"
#include "model/pt/indexer.h"
#include "model/pt/span_build.h"
#include "model/pt/span_find.h"
#include "model/work/pipeline.h"

enum {
    MAX_SPANS_OF_SHORT_THREAD = 32
};

typedef struct {
    Session *session;
    const Walk *walk;
    FlowRange flow_range;
    Progress *progress;
    GPtrArray *records; // const SpanRecord *

    // A lazy walk looks for holes between the spans that it meets.
    const Span *met; // the last, or NULL after a break. A backward walk has not visited it yet.
} Walker;

static bool visit(const Walker *walker, const Span *span)
{
    Slice slice;
    if (!flow_range_slice(&walker->flow_range, span, &slice))
        return true;
    return walker->walk->visit(walker->walk->data, &slice);
}

// Finding that there is no unowned flow takes a search, which a backward walk that ends early is spared.
GArray *walk_order_threads(const FlowRange *flow_range)
{
    const Schedule *schedule = flow_range->session->schedule;
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    for (int owned = 0; owned < 2; owned++)
        for (uint32_t i = 0; i < schedule->threads->len; i++)
            if (flow_range->threads[i] && (schedule_thread(schedule, i)->tid != NO_ID) == owned)
                g_array_append_val(order, i);
    return order;
}

// The span of the execution at which the walk starts, or NULL if the selection keeps none.
static const Span *entry_span(const Walker *walker, uint32_t index)
{
    const Selection *selection = walker->flow_range.selection;
    const Execution *execution = schedule_execution(walker->session->schedule, index);
    bool backwards = walker->walk->backwards;
    const Span *end = backwards ? walker->flow_range.to : walker->flow_range.from;
    if (end && end->execution == index)
        return span_at(walker->session, end->position);

    bool starts_within =
        backwards ? selection->to_time < execution->end : selection->from_time > execution->start;
    if (starts_within) {
        uint64_t time = backwards ? selection->to_time : selection->from_time;
        g_autoptr(HeldSpan) span = span_at_time(walker->session, execution->thread, time, walker->progress);
        if (span && span->execution == index)
            return g_steal_pointer(&span);
        if (!backwards)
            return NULL;
    }

    if (backwards)
        return span_last_of_execution(walker->session, index, walker->progress);
    return span_first_of_execution(walker->session, index, walker->progress);
}

static bool is_past_the_end(const Walker *walker, const Span *span)
{
    const FlowRange *flow_range = &walker->flow_range;
    if (walker->walk->backwards)
        return span->runs[span->run_count - 1].time < flow_range->selection->from_time ||
               (flow_range->from && span_compare(span, flow_range->from) < 0);
    return span->runs[0].time >= flow_range->selection->to_time ||
           (flow_range->to && span_compare(span, flow_range->to) > 0);
}

// Visits the span, with the hole that may lie between `before` and it.
static bool visit_after(const Walker *walker, const Span *before, const Span *span)
{
    if (!before || !holes_find(walker->session, &before->ends, &span->ends))
        return visit(walker, span);
    g_autoptr(HeldSpan) with_hole = span_at(walker->session, span->position);
    return !with_hole || visit(walker, with_hole);
}

// Takes the next span in the walk's direction, or NULL where the spans are no longer consecutive.
static bool meet(Walker *walker, const Span *span)
{
    g_autoptr(HeldSpan) last = walker->met;
    walker->met = span ? span_ref(span) : NULL;
    if (walker->walk->backwards)
        return !last || visit_after(walker, span, last);
    return !span || visit_after(walker, last, span);
}

static bool walk_execution(Walker *walker, uint32_t execution)
{
    g_autoptr(HeldSpan) span = entry_span(walker, execution);
    while (span && !is_past_the_end(walker, span)) {
        if (!meet(walker, span))
            return false;
        g_autoptr(HeldSpan) visited = span;
        span = span_within_execution(walker->session, visited, walker->walk->backwards, walker->progress);
    }
    return progress_check(walker->progress, NULL);
}

// Decodes no more than the visitor asks for.
static void walk_lazily(Walker *walker, const GArray *threads)
{
    const Schedule *schedule = walker->session->schedule;
    bool backwards = walker->walk->backwards;
    progress_begin(walker->progress, "decoding", schedule->executions->len);

    for (guint i = 0; i < threads->len; i++) {
        uint32_t thread = g_array_index(threads, uint32_t, backwards ? threads->len - 1 - i : i);
        const GArray *executions = schedule_thread(schedule, thread)->executions;
        for (guint k = 0; k < executions->len; k++) {
            uint32_t execution = g_array_index(executions, uint32_t, backwards ? executions->len - 1 - k : k);
            bool is_selected = flow_range_has_execution(&walker->flow_range, execution);
            if (is_selected ? !walk_execution(walker, execution) : !meet(walker, NULL))
                return;
            progress_advance(walker->progress, 1);
        }
        if (!meet(walker, NULL))
            return;
    }
}

// What one thread needs to build spans.
typedef struct {
    FlowDecoder *decoder;
    TransferCache *transfers;
} WalkWorker;

static void *start_worker(void *data)
{
    const Walker *walker = data;
    WalkWorker *worker = g_new(WalkWorker, 1);
    *worker = (WalkWorker){.decoder = flow_decoder_new(walker->session->trace->graph),
                           .transfers = transfer_cache_new()};
    return worker;
}

static void finish_worker(void *data G_GNUC_UNUSED, void *state)
{
    g_autofree WalkWorker *worker = state;
    flow_decoder_free(worker->decoder);
    g_free(worker->transfers);
}

static void *decode_record(void *data, void *state, size_t index)
{
    const Walker *walker = data;
    const WalkWorker *worker = state;
    const SpanRecord *record = walker->records->pdata[index];
    uint32_t stream = schedule_execution(walker->session->schedule, record->execution)->stream;
    TimedBlock timed = trace_block_at(walker->session, stream, record->offset);

    g_autoptr(DecodedBlock) held = NULL;
    const Flow *flow = block_cache_visit(walker->session, worker->decoder, &timed, &held);
    if (record->span >= flow->spans->len)
        return NULL;
    return (void *)span_build(walker->session, &timed, flow, record->span, walker->walk->detail,
                              worker->transfers);
}

static bool visit_decoded(void *walker, size_t index G_GNUC_UNUSED, void *result)
{
    g_autoptr(HeldSpan) span = result;
    return !span || visit(walker, span);
}

// Appends those of the thread's spans (SpanRecord) that may be selected.
static void list_records(const Walker *walker, uint32_t thread, GPtrArray *records)
{
    const StackIndex *stack_index = walker->session->trace->stack_indexes[thread];
    for (guint i = 0; i < stack_index->spans->len; i++) {
        SpanRecord *record = &g_array_index(stack_index->spans, SpanRecord, i);
        if (flow_range_may_have(&walker->flow_range, record->execution, record->offset, record->times))
            g_ptr_array_add(records, record);
    }
}

// Visits the walker's records, which are decoded ahead on all cores.
static bool walk_records(Walker *walker, GError **error)
{
    Pipeline pipeline = {.count = walker->records->len,
                         .data = walker,
                         .start = start_worker,
                         .finish = finish_worker,
                         .produce = decode_record,
                         .consume = visit_decoded,
                         .discard = (GDestroyNotify)span_unref};
    return pipeline_run(&pipeline, walker->session->threads, walker->progress, error);
}

static bool walk_stack_indexes(Walker *walker, const GArray *threads, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (guint i = 0; i < threads->len; i++)
        list_records(walker, g_array_index(threads, uint32_t, i), records);

    walker->records = records;
    progress_begin(walker->progress, "decoding", records->len);
    return walk_records(walker, error);
}

bool walk_flow(Session *session, const Selection *selection, const Walk *walk, Progress *progress,
               GError **error)
{
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error))
        return false;
    if (walk->needs_stacks && !indexer_run(session, &flow_range, INDEX_STACKS, progress, error))
        return false;

    Walker walker = {.session = session, .walk = walk, .flow_range = flow_range, .progress = progress};
    g_autoptr(GArray) threads = walk_order_threads(&flow_range);
    if (walk->needs_stacks && !walk->backwards)
        return walk_stack_indexes(&walker, threads, error);
    walk_lazily(&walker, threads);
    span_unref(walker.met);
    return progress_check(progress, error);
}

// What walk_threads() shares among its workers.
typedef struct {
    Walker base; // without a walk or records
    const ThreadWalk *walk;
    const uint32_t *short_threads; // those that are being visited at once
} ThreadWalker;

static bool is_short(const Session *session, uint32_t thread)
{
    return session->trace->stack_indexes[thread]->spans->len <= MAX_SPANS_OF_SHORT_THREAD;
}

// Visits one thread, and gives its visitor's result. With a worker, all of that happens on the calling
// thread.
static void *visit_thread(const ThreadWalker *threads, uint32_t thread, WalkWorker *worker)
{
    const ThreadWalk *of_threads = threads->walk;
    Walk walk = {.detail = of_threads->detail,
                 .visit = of_threads->visit,
                 .data = of_threads->begin(of_threads->data, thread)};
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    Walker walker = threads->base;
    walker.walk = &walk;
    walker.records = records;
    list_records(&walker, thread, records);

    if (worker) {
        for (guint i = 0; i < records->len; i++)
            if (!visit_decoded(&walker, i, decode_record(&walker, worker, i)))
                break;
    } else {
        walk_records(&walker, NULL);
    }
    return of_threads->end(walk.data);
}

static void *start_thread_worker(void *data)
{
    return start_worker(&((ThreadWalker *)data)->base);
}

static void *visit_short_thread(void *data, void *worker, size_t index)
{
    const ThreadWalker *threads = data;
    return visit_thread(threads, threads->short_threads[index], worker);
}

static bool take_result(void *data, size_t index G_GNUC_UNUSED, void *result)
{
    const ThreadWalk *walk = ((const ThreadWalker *)data)->walk;
    walk->take(walk->data, result);
    return true;
}

// The progress counts short threads, and the spans of the others.
static uint64_t count_pieces(const Walker *walker, const GArray *threads)
{
    uint64_t pieces = 0;
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (guint i = 0; i < threads->len; i++) {
        uint32_t thread = g_array_index(threads, uint32_t, i);
        if (is_short(walker->session, thread))
            pieces++;
        else
            list_records(walker, thread, records);
    }
    return pieces + records->len;
}

bool walk_threads(Session *session, const Selection *selection, const ThreadWalk *walk, Progress *progress,
                  GError **error)
{
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, session, selection, error) ||
        !indexer_run(session, &flow_range, INDEX_STACKS, progress, error))
        return false;

    ThreadWalker walker = {.base = {.session = session, .flow_range = flow_range, .progress = progress},
                           .walk = walk};
    g_autoptr(GArray) threads = walk_order_threads(&flow_range);
    progress_begin(progress, "decoding", count_pieces(&walker.base, threads));

    for (guint done = 0; done < threads->len && progress_check(progress, NULL);) {
        const uint32_t *next = &g_array_index(threads, uint32_t, done);
        guint count = 0;
        while (done + count < threads->len && is_short(session, next[count]))
            count++;
        if (count == 0) {
            walk->take(walk->data, visit_thread(&walker, *next, NULL));
            done++;
            continue;
        }

        walker.short_threads = next;
        Pipeline pipeline = {.count = count,
                             .data = &walker,
                             .start = start_thread_worker,
                             .finish = finish_worker,
                             .produce = visit_short_thread,
                             .consume = take_result,
                             .discard = walk->discard};
        pipeline_run(&pipeline, session->threads, progress, NULL);
        done += count;
    }
    return progress_check(progress, error);
}
