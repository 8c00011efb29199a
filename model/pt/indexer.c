// Workers decode batches of PSB blocks in any order, and summarise each group of spans without knowing its
// callers. The groups then wait until they can be joined to their threads in the order in which they ran.
#include "model/pt/indexer.h"

#include "decode/sorted.h"
#include "model/stacks/dwarf_prefetch.h"
#include "model/work/pipeline.h"

typedef struct {
    FlowLog *flow_log;       // NULL for a thread that is left out
    StackIndex *stack_index; // NULL without stacks
    Callstack stack;
} IndexedThread;

// Consecutive spans of one execution, decoded and waiting to be joined to their thread.
typedef struct {
    uint64_t execution_start;
    GArray *records; // SpanRecord
    FlowLog *flow_log;
    Summary *summary;
} SpanGroup;

// A batch is consecutive blocks of one stream that one worker takes, so that their summaries can share
// contexts.
enum {
    BATCH_BYTES = 256 * 1024
};

typedef struct {
    Session *session;
    IndexDepth depth;
    IndexedThread *threads; // by thread
    DwarfPrefetch *prefetch;
    GPtrArray *batches; // GPtrArray of const TimedBlock *, by the sort_time of the first block
    GSequence *waiting; // SpanGroup: until every block that may contain an earlier span of its thread is done
} Indexer;

typedef struct {
    FlowDecoder *decoder;
    Summariser *summariser;
} IndexWorker;

static void group_free(void *data)
{
    SpanGroup *group = data;
    g_array_unref(group->records);
    flow_log_free(group->flow_log);
    summary_free(group->summary);
    g_free(group);
}

static int compare_groups(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const SpanGroup *a = left, *b = right;
    if (a->execution_start != b->execution_start)
        return sorted_compare(a->execution_start, b->execution_start);
    return span_record_compare(a->records->data, b->records->data);
}

static IndexedThread *thread_of(const Indexer *indexer, uint32_t execution)
{
    return &indexer->threads[schedule_execution(indexer->session->schedule, execution)->thread];
}

static bool is_indexed(const void *indexer, uint32_t execution, const TimedBlock *block G_GNUC_UNUSED)
{
    return thread_of(indexer, execution)->flow_log != NULL;
}

static void *start_worker(void *data)
{
    const Indexer *indexer = data;
    Graph *graph = indexer->session->trace->graph;
    IndexWorker *worker = g_new(IndexWorker, 1);
    *worker = (IndexWorker){
        .decoder = flow_decoder_new(graph),
        .summariser = summariser_new(graph, indexer->depth == INDEX_INLINE_RANGES),
    };
    return worker;
}

static void finish_worker(void *data G_GNUC_UNUSED, void *state)
{
    g_autofree IndexWorker *worker = state;
    flow_decoder_free(worker->decoder);
    summariser_free(worker->summariser);
}

static uint32_t group_execution(const SpanGroup *group)
{
    return g_array_index(group->records, SpanRecord, 0).execution;
}

static void close_group(GPtrArray *groups, const IndexWorker *worker)
{
    if (groups->len > 0)
        ((SpanGroup *)groups->pdata[groups->len - 1])->summary = summariser_take(worker->summariser);
}

// The last group if it is of this execution, or else a new group.
static SpanGroup *group_for(GPtrArray *groups, const Indexer *indexer, const IndexWorker *worker,
                            uint32_t execution)
{
    SpanGroup *group = groups->len ? groups->pdata[groups->len - 1] : NULL;
    if (group && group_execution(group) == execution)
        return group;

    close_group(groups, worker);
    group = g_new(SpanGroup, 1);
    *group = (SpanGroup){
        .execution_start = schedule_execution(indexer->session->schedule, execution)->start,
        .records = g_array_new(false, false, sizeof(SpanRecord)),
        .flow_log = flow_log_new(),
    };
    g_ptr_array_add(groups, group);
    return group;
}

static void index_block(const Indexer *indexer, const IndexWorker *worker, const TimedBlock *timed,
                        GPtrArray *groups)
{
    const Flow *flow = trace_decode(indexer->session, worker->decoder, timed);
    for (uint32_t i = 0; i < flow->spans->len; i++) {
        const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, i);
        uint32_t execution = trace_span_execution(indexer->session, timed->stream, span);
        if (!is_indexed(indexer, execution, timed))
            continue;

        SpanGroup *group = group_for(groups, indexer, worker, execution);
        SpanRecord record = {
            .offset = timed->block.offset,
            .execution = execution,
            .span = i,
            .times = {.from = span->start_time, .to = span->end_time},
        };
        g_array_append_val(group->records, record);
        flow_log_add_span(group->flow_log, indexer->session, timed->stream, flow, i);
        if (indexer->depth != INDEX_COUNTS)
            summariser_add(worker->summariser, flow, span);
    }
}

static void *index_batch(void *data, void *worker, size_t index)
{
    const Indexer *indexer = data;
    const GPtrArray *batch = indexer->batches->pdata[index];
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    for (guint i = 0; i < batch->len; i++)
        index_block(indexer, worker, batch->pdata[i], groups);
    close_group(groups, worker);
    return groups;
}

static void join_group(const Indexer *indexer, SpanGroup *group)
{
    IndexedThread *thread = thread_of(indexer, group_execution(group));
    flow_log_append(thread->flow_log, group->flow_log);
    if (!thread->stack_index)
        return;

    g_autofree StackState *starts = g_new(StackState, group->records->len);
    Totals *totals = &thread->stack_index->totals;
    uint32_t known_ranges = totals->ranges ? totals->ranges->count : 0;
    summary_join(group->summary, &thread->stack, totals, starts);
    if (totals->ranges)
        dwarf_prefetch_expect_frames(indexer->prefetch, totals->ranges, known_ranges);

    for (guint i = 0; i < group->records->len; i++)
        g_array_index(group->records, SpanRecord, i).start = starts[i];
    g_array_append_vals(thread->stack_index->spans, group->records->data, group->records->len);
}

// Takes a batch's groups, and joins every waiting group whose execution began before the next batch does: the
// thread's earlier executions cannot lie in the batches to come. Untimed trace is joined in the stream's
// order.
static bool take_groups(void *data, size_t index, void *result)
{
    const Indexer *indexer = data;
    g_autoptr(GPtrArray) groups = result;
    while (groups->len > 0)
        g_sequence_insert_sorted(indexer->waiting, g_ptr_array_steal_index_fast(groups, 0), compare_groups,
                                 NULL);

    const GPtrArray *batches = indexer->batches;
    const TimedBlock *next =
        index + 1 < batches->len ? ((GPtrArray *)batches->pdata[index + 1])->pdata[0] : NULL;
    while (!g_sequence_is_empty(indexer->waiting)) {
        GSequenceIter *first = g_sequence_get_begin_iter(indexer->waiting);
        SpanGroup *group = g_sequence_get(first);
        if (next && next->sort_time != NO_TIME && group->execution_start >= next->sort_time)
            break;
        join_group(indexer, group);
        g_sequence_remove(first);
    }
    return true;
}

// Returns whether any thread needs indexing.
static bool begin_threads(Indexer *indexer, const bool *touched)
{
    Trace *trace = indexer->session->trace;
    bool has_work = false;
    for (uint32_t i = 0; i < indexer->session->schedule->threads->len; i++) {
        IndexedThread *thread = &indexer->threads[i];
        bool is_done =
            indexer->depth == INDEX_COUNTS ? trace->flow_logs[i] != NULL : trace->stack_indexes[i] != NULL;
        if (!touched[i] || is_done)
            continue;

        has_work = true;
        thread->flow_log = flow_log_new();
        if (indexer->depth == INDEX_COUNTS)
            continue;
        thread->stack_index = stack_index_new(indexer->depth == INDEX_INLINE_RANGES);
        callstack_init(&thread->stack, trace->graph, thread->stack_index->tree,
                       thread->stack_index->decisions);
    }
    return has_work;
}

// Publishes the thread's results if the pass was complete, and frees them otherwise.
static void end_thread(Trace *trace, uint32_t index, IndexedThread *thread, bool is_complete)
{
    StackIndex *stack_index = thread->stack_index;
    callstack_clear(&thread->stack);
    if (is_complete && thread->flow_log && !trace->flow_logs[index])
        trace->flow_logs[index] = g_steal_pointer(&thread->flow_log);
    flow_log_free(thread->flow_log);

    if (!is_complete || !stack_index) {
        stack_index_free(stack_index);
        return;
    }

    context_tree_seal(stack_index->tree);
    g_array_set_size(stack_index->totals.weights, stack_index->tree->count);
    g_array_set_size(stack_index->totals.uncertain, stack_index->tree->count);
    // The spans are already in order, unless the clock ran backwards.
    g_array_sort(stack_index->spans, span_record_compare);
    trace->stack_indexes[index] = stack_index;
}

static GPtrArray *make_batches(const Session *session, const GPtrArray *blocks)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree GPtrArray **open = g_new0(GPtrArray *, session->recording->streams->len);
    for (guint i = 0; i < blocks->len; i++) {
        const TimedBlock *timed = blocks->pdata[i];
        GPtrArray **batch = &open[timed->stream];
        if (!*batch ||
            timed->block.offset - ((TimedBlock *)(*batch)->pdata[0])->block.offset >= BATCH_BYTES) {
            *batch = g_ptr_array_new();
            g_ptr_array_add(batches, *batch);
        }
        g_ptr_array_add(*batch, blocks->pdata[i]);
    }
    return batches;
}

static bool index_blocks(Indexer *indexer, Progress *progress, GError **error)
{
    g_autoptr(GPtrArray) blocks =
        trace_blocks_containing(indexer->session, is_indexed, indexer, progress, error);
    if (!blocks)
        return false;

    g_autoptr(GSequence) waiting = g_sequence_new(group_free);
    g_autoptr(GPtrArray) batches = make_batches(indexer->session, blocks);
    g_autoptr(DwarfPrefetch) prefetch =
        indexer->depth == INDEX_INLINE_RANGES ? dwarf_prefetch_new(indexer->session) : NULL;
    indexer->prefetch = prefetch;
    indexer->batches = batches;
    indexer->waiting = waiting;

    Pipeline pipeline = {
        .count = batches->len,
        .data = indexer,
        .start = start_worker,
        .finish = finish_worker,
        .produce = index_batch,
        .consume = take_groups,
        .discard = (GDestroyNotify)g_ptr_array_unref,
    };
    progress_begin(progress, indexer->depth == INDEX_COUNTS ? "decoding" : "indexing", batches->len);
    return pipeline_run(&pipeline, indexer->session->threads, progress, error);
}

// Waits for any other pass to end. Fails if cancelled meanwhile.
static bool take_turn(Trace *trace, const Progress *progress, GError **error)
{
    const gint64 patience = 20 * G_TIME_SPAN_MILLISECOND;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->indexer_lock);
    while (trace->is_indexing) {
        if (!progress_check(progress, error))
            return false;
        g_cond_wait_until(&trace->indexing_ended, &trace->indexer_lock, g_get_monotonic_time() + patience);
    }
    trace->is_indexing = true;
    return true;
}

static void end_turn(Trace *trace)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&trace->indexer_lock);
    trace->is_indexing = false;
    g_cond_broadcast(&trace->indexing_ended);
}

bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error)
{
    Trace *trace = session->trace;
    if (!take_turn(trace, progress, error))
        return false;

    uint32_t count = session->schedule->threads->len;
    g_autofree IndexedThread *threads = g_new0(IndexedThread, count);
    Indexer indexer = {.session = session, .depth = depth, .threads = threads};
    bool is_complete = true;
    if (begin_threads(&indexer, flow_range->threads))
        is_complete = index_blocks(&indexer, progress, error);

    for (uint32_t i = 0; i < count; i++)
        end_thread(trace, i, &threads[i], is_complete);
    end_turn(trace);
    return is_complete;
}

bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (session->recording->streams->len == 0)
        return true;
    g_auto(FlowRange) flow_range = {0};
    return flow_range_init(&flow_range, session, selection, error) &&
           indexer_run(session, &flow_range, INDEX_STACKS, progress, error);
}
