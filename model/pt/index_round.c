// Workers decode batches of PSB blocks in any order, and summarise each group of spans without knowing its
// callers. The groups then wait until they can be joined to their threads in the order in which they ran.
#include "model/pt/index_round.h"

#include "decode/sorted.h"
#include "model/pt/fork_callers.h"
#include "model/pt/span_batch.h"
#include "model/work/pipeline.h"

enum {
    // A batch with summaries larger than this waits for its turn, and has them joined before it goes on. So
    // they take little memory, however many contexts the batch has.
    LARGE_BATCH_ROWS = 1 << 17,
    LARGE_BATCH_ROWS_WITH_BRANCHES = 1 << 14, // such a row has about ten counters
};

// A thread while it is being indexed.
typedef struct {
    RoundThread *result;
    atomic_bool is_given_up; // workers read this

    Callstack stack;      // valid while the result has a stack index
    ThreadTotals *totals; // likewise, if the thread is being counted
    StoredCounts stored;
    uint32_t next_check; // the size of its tree at which to look for recursion
    size_t last_batch;   // that may contain its flow
    uint32_t waiting_groups;
    bool is_published; // its stack index
    SpanEnds last;     // of the last span with flow that was joined
} OpenThread;

typedef struct {
    Session *session;
    const IndexJob *job;
    DwarfPrefetch *prefetch;
    GHashTable *trees; // from stack_index_trees_new()
    bool finishes_early;
    OpenThread *threads;
    size_t thread_count;
    OpenThread **by_thread; // NULL for a thread that is not in the round

    GPtrArray *batches; // from span_batches_make()
    GSequence *waiting; // SpanGroup: until every block that may contain an earlier span of its thread is done

    // If threads are finished early.
    GPtrArray *by_last_batch; // OpenThread
    guint passed_threads;     // the first so many of those have had their last batch
    size_t complete_batches;  // whose groups are all waiting or joined

    GMutex lock;
    GCond batch_taken;
    size_t taken_batches;
} Round;

typedef struct {
    FlowDecoder *decoder;
    SpanGrouper grouper;
    void *visitor;
} RoundWorker;

void round_thread_clear(RoundThread *thread)
{
    g_clear_pointer(&thread->merged_sites, merged_sites_free);
    g_clear_pointer(&thread->better_sites, merged_sites_free);
    g_clear_pointer(&thread->flow_log, flow_log_free);
    g_clear_pointer(&thread->stack_index, stack_index_free);
}

static OpenThread *thread_of(const Round *round, uint32_t execution)
{
    return round->by_thread[schedule_execution(round->session->schedule, execution)->thread];
}

static bool is_wanted(const void *round, uint32_t execution, const TimedBlock *block G_GNUC_UNUSED)
{
    const OpenThread *thread = thread_of(round, execution);
    return thread && !thread->is_given_up;
}

static void *start_worker(void *data)
{
    const Round *round = data;
    const IndexJob *job = round->job;
    Graph *graph = round->session->trace->graph;
    RoundWorker *worker = g_new0(RoundWorker, 1);
    worker->decoder = flow_decoder_new(graph);
    worker->grouper.session = round->session;
    if (job->unwinds)
        worker->grouper.summariser = summariser_new(graph, job->counting ? job->counting->filter : NULL);
    if (job->visitor)
        worker->visitor = job->visitor->start(job->visitor->data);
    return worker;
}

static void finish_worker(void *data, void *state)
{
    const SpanVisitor *visitor = ((const Round *)data)->job->visitor;
    g_autofree RoundWorker *worker = state;
    if (visitor)
        visitor->finish(visitor->data, worker->visitor);
    flow_decoder_free(worker->decoder);
    summariser_free(worker->grouper.summariser);
}

static void index_block(const Round *round, RoundWorker *worker, const TimedBlock *timed)
{
    const SpanVisitor *visitor = round->job->visitor;
    const Flow *flow = trace_decode(round->session, worker->decoder, timed);
    for (uint32_t i = 0; i < flow->spans->len; i++) {
        uint32_t execution =
            trace_span_execution(round->session, timed->stream, &g_array_index(flow->spans, FlowSpan, i));
        if (!is_wanted(round, execution, timed))
            continue;

        span_grouper_add(&worker->grouper, timed, flow, i, thread_of(round, execution)->result->merged_sites);
        if (visitor)
            visitor->visit(visitor->data, worker->visitor, timed, flow, i);
    }
}

static void begin_stack(const Round *round, OpenThread *thread)
{
    StackIndex *stack_index = stack_index_new();
    callstack_init(&thread->stack, round->session->trace->graph, stack_index->tree, stack_index->decisions);
    thread->result->stack_index = stack_index;
    thread->totals = round->job->counting ? thread_totals_new() : NULL;
    thread->next_check = CONTEXTS_BEFORE_MERGING;
}

static void drop_stack(OpenThread *thread)
{
    callstack_clear(&thread->stack);
    g_clear_pointer(&thread->totals, thread_totals_free);
    stored_counts_clear(&thread->stored);
    g_clear_pointer(&thread->result->stack_index, stack_index_free);
}

// Seals the thread's tree, and hands it over if it was being counted, or else publishes its stack index.
static void finish_stack(const Round *round, OpenThread *thread)
{
    RoundThread *result = thread->result;
    StackIndex *stack_index = result->stack_index;
    callstack_clear(&thread->stack);
    if (result->merged_sites)
        merged_sites_mark(result->merged_sites, stack_index->tree);
    fork_callers_graft(round->session, result->thread, stack_index->tree, stack_index->decisions);
    context_tree_seal(stack_index->tree);

    const ThreadCounting *counting = round->job->counting;
    if (counting) {
        counting->take(counting->data, result->thread, g_steal_pointer(&stack_index->tree),
                       g_steal_pointer(&thread->totals), thread->stored);
        thread->stored = (StoredCounts){0};
        drop_stack(thread);
        return;
    }

    // The spans are already in order, unless the clock ran backwards.
    g_array_sort(stack_index->spans, span_record_compare);
    stack_index->merged_sites = g_steal_pointer(&result->merged_sites);
    stack_index_share_tree(stack_index, result->thread, round->trees);
    round->session->trace->stack_indexes[result->thread] = g_steal_pointer(&result->stack_index);
    thread->is_published = true;
}

// Gives the thread up if its tree has grown large, and merging call sites would keep it small.
static void check_for_recursion(const Round *round, OpenThread *thread)
{
    RoundThread *result = thread->result;
    const ContextTree *tree = result->stack_index->tree;
    if (tree->count < thread->next_check)
        return;

    while (thread->next_check <= tree->count)
        thread->next_check *= 2;
    result->better_sites = merged_sites_find(result->merged_sites, round->session->trace->graph, tree);
    if (result->better_sites) {
        thread->is_given_up = true;
        drop_stack(thread);
    }
}

// Counts the hole between the thread's last flow and the group, if there is one, and tells the stack.
static void join_hole(const Round *round, OpenThread *thread, const SpanGroup *group)
{
    GapCause cause;
    if (holes_find(round->session, &thread->last, &group->first) &&
        holes_precede(round->session, group->first.position, &cause)) {
        FlowLog *flow_log = thread->result->flow_log;
        flow_log_add_entry(flow_log, &(FlowLogEntry){.execution = group->execution, .count.gaps = 1});
        flow_log_add_loss(flow_log,
                          &(FlowLogLoss){.execution = group->execution, .cause = cause, .cost.gaps = 1});
        if (thread->result->stack_index)
            callstack_apply(&thread->stack, &(FlowEvent){.kind = FLOW_GAP, .cause = cause});
    }
    if (group->last.has_flow)
        thread->last = group->last;
}

static void join_group(const Round *round, OpenThread *thread, SpanGroup *group)
{
    join_hole(round, thread, group);
    flow_log_append(thread->result->flow_log, group->flow_log);

    // Only a clock that ran backwards puts flow after a thread's last batch.
    if (!round->job->unwinds || thread->is_published)
        return;
    if (!thread->result->stack_index)
        begin_stack(round, thread);

    g_autofree StackState *starts = g_new(StackState, group->records->len);
    g_autofree ContextId *joined = summary_join(group->summary, &thread->stack, thread->totals, starts);
    check_for_recursion(round, thread);
    if (!thread->result->stack_index)
        return; // the thread has been given up

    if (thread->totals) {
        uint32_t known_ranges = thread->totals->ranges->count;
        summary_count(group->summary, joined, &thread->stack, thread->totals);
        dwarf_prefetch_expect_frames(round->prefetch, thread->totals->ranges, known_ranges);
        if (round->job->counting->stores_counters)
            stored_counts_relieve(&thread->stored, thread->totals->ranges, thread->totals->branches);
        return;
    }

    for (guint i = 0; i < group->records->len; i++)
        g_array_index(group->records, SpanRecord, i).start = starts[i];
    g_array_append_vals(thread->result->stack_index->spans, group->records->data, group->records->len);
}

static int compare_groups(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const SpanGroup *a = left, *b = right;
    if (a->execution_start != b->execution_start)
        return sorted_compare(a->execution_start, b->execution_start);
    return span_record_compare(a->records->data, b->records->data);
}

static void finish_if_ended(const Round *round, OpenThread *thread)
{
    if (thread->result->stack_index && thread->last_batch < round->complete_batches &&
        thread->waiting_groups == 0)
        finish_stack(round, thread);
}

// The time of a batch's first block; NO_TIME after the last batch.
static uint64_t batch_time(const Round *round, size_t batch)
{
    if (batch == round->batches->len)
        return NO_TIME;
    return ((const TimedBlock *)((GPtrArray *)round->batches->pdata[batch])->pdata[0])->sort_time;
}

// Takes over the groups. Then joins every waiting group whose execution began before `next_time`, which is
// that of the first block to come: the thread's earlier executions cannot lie in those blocks. Untimed trace
// is joined in the stream's order.
static void join_ready_groups(const Round *round, GPtrArray *groups, uint64_t next_time)
{
    while (groups->len > 0) {
        SpanGroup *group = g_ptr_array_steal_index_fast(groups, 0);
        thread_of(round, group->execution)->waiting_groups++;
        g_sequence_insert_sorted(round->waiting, group, compare_groups, NULL);
    }
    g_ptr_array_unref(groups);

    while (!g_sequence_is_empty(round->waiting)) {
        GSequenceIter *first = g_sequence_get_begin_iter(round->waiting);
        SpanGroup *group = g_sequence_get(first);
        if (next_time != NO_TIME && group->execution_start >= next_time)
            break;

        OpenThread *thread = thread_of(round, group->execution);
        if (!thread->is_given_up)
            join_group(round, thread, group);
        thread->waiting_groups--;
        g_sequence_remove(first);
        finish_if_ended(round, thread);
    }
}

// False if the round is ending, so that the batch will never be taken.
static bool wait_for_turn(Round *round, size_t batch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&round->lock);
    while (round->taken_batches < batch)
        g_cond_wait(&round->batch_taken, &round->lock);
    return round->taken_batches == batch;
}

// The time of the first block to come, which is `next` of this batch or the first of the next batch.
static uint64_t time_within_batch(const Round *round, size_t batch, const TimedBlock *next)
{
    uint64_t later = batch_time(round, batch + 1);
    return later == NO_TIME ? next->sort_time : MIN(next->sort_time, later);
}

static void *index_batch(void *data, void *state, size_t index)
{
    Round *round = data;
    RoundWorker *worker = state;
    if (!round->session->trace->without_memo)
        flow_decoder_use_memo(worker->decoder);

    const ThreadCounting *counting = round->job->counting;
    size_t large = counting && counting->stores_counters ? LARGE_BATCH_ROWS_WITH_BRANCHES : LARGE_BATCH_ROWS;
    const GPtrArray *batch = round->batches->pdata[index];
    for (guint i = 0; i < batch->len; i++) {
        // While it is this batch's turn, no other thread joins.
        const TimedBlock *timed = batch->pdata[i];
        if (span_grouper_rows(&worker->grouper) > large && wait_for_turn(round, index))
            join_ready_groups(round, span_grouper_take(&worker->grouper),
                              time_within_batch(round, index, timed));
        index_block(round, worker, timed);
    }

    const SpanVisitor *visitor = round->job->visitor;
    if (visitor)
        visitor->end_batch(visitor->data, worker->visitor);
    return span_grouper_take(&worker->grouper);
}

// For the threads whose last batch turned out not to contain their flow.
static void finish_passed_threads(Round *round)
{
    for (; round->passed_threads < round->by_last_batch->len; round->passed_threads++) {
        OpenThread *thread = round->by_last_batch->pdata[round->passed_threads];
        if (thread->last_batch >= round->complete_batches)
            return;
        finish_if_ended(round, thread);
    }
}

static bool take_batch(void *data, size_t index, void *result)
{
    // The threads that end with the last batch wait until the workers have freed their caches.
    Round *round = data;
    if (round->finishes_early && index + 1 < round->batches->len)
        round->complete_batches = index + 1;
    join_ready_groups(round, result, batch_time(round, index + 1));
    finish_passed_threads(round);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&round->lock);
    round->taken_batches = index + 1;
    g_cond_broadcast(&round->batch_taken);

    for (size_t i = 0; i < round->thread_count; i++)
        if (!round->threads[i].is_given_up)
            return true;
    // Nothing more is taken, so no batch may wait for its turn.
    round->taken_batches = SIZE_MAX;
    return false;
}

typedef struct {
    const Round *round;
    size_t batch;
} BatchOfRound;

// A FlowTest that accepts nothing, and so gets to see every execution that the block may contain.
static bool note_last_batch(const void *data, uint32_t execution, const TimedBlock *block G_GNUC_UNUSED)
{
    const BatchOfRound *at = data;
    OpenThread *thread = thread_of(at->round, execution);
    if (thread)
        thread->last_batch = at->batch;
    return false;
}

static int compare_last_batches(const void *a, const void *b)
{
    return sorted_compare((*(OpenThread *const *)a)->last_batch, (*(OpenThread *const *)b)->last_batch);
}

static void find_last_batches(const Round *round)
{
    for (BatchOfRound at = {.round = round}; at.batch < round->batches->len; at.batch++) {
        const GPtrArray *batch = round->batches->pdata[at.batch];
        for (guint i = 0; i < batch->len; i++)
            trace_block_may_contain(round->session, batch->pdata[i], note_last_batch, &at);
    }

    for (size_t i = 0; i < round->thread_count; i++)
        g_ptr_array_add(round->by_last_batch, &round->threads[i]);
    g_ptr_array_sort(round->by_last_batch, compare_last_batches);
}

static bool index_blocks(Round *round, Progress *progress, GError **error)
{
    g_autoptr(GPtrArray) blocks = trace_blocks_containing(round->session, is_wanted, round, progress, error);
    if (!blocks)
        return false;

    g_autoptr(GSequence) waiting = g_sequence_new((GDestroyNotify)span_group_free);
    g_autoptr(GPtrArray) batches =
        span_batches_make(round->session, blocks, round->job->unwinds ? round->thread_count : 0);
    round->batches = batches;
    round->waiting = waiting;
    g_autoptr(GPtrArray) by_last_batch = g_ptr_array_new();
    round->by_last_batch = by_last_batch;
    if (round->finishes_early)
        find_last_batches(round);

    Pipeline pipeline = {
        .count = batches->len,
        .data = round,
        .start = start_worker,
        .finish = finish_worker,
        .produce = index_batch,
        .consume = take_batch,
        .discard = (GDestroyNotify)g_ptr_array_unref,
    };
    progress_begin(progress, round->job->unwinds ? "indexing" : "decoding", batches->len);
    return pipeline_run(&pipeline, round->session->threads, progress, error);
}

bool index_round_run(const IndexPass *pass, RoundThread *threads, size_t count, Progress *progress,
                     GError **error)
{
    Session *session = pass->session;
    const IndexJob *job = pass->job;
    g_autofree OpenThread *open = g_new0(OpenThread, count);
    g_autofree OpenThread **by_thread = g_new0(OpenThread *, session->schedule->threads->len);
    for (size_t i = 0; i < count; i++) {
        threads[i].flow_log = flow_log_new();
        open[i].result = &threads[i];
        by_thread[threads[i].thread] = &open[i];
    }

    Round round = {.trees = pass->trees,
                   .session = session,
                   .job = job,
                   .prefetch = pass->prefetch,
                   .finishes_early = pass->finishes_early,
                   .threads = open,
                   .thread_count = count,
                   .by_thread = by_thread};
    g_mutex_init(&round.lock);
    g_cond_init(&round.batch_taken);
    bool is_complete = index_blocks(&round, progress, error);
    g_cond_clear(&round.batch_taken);
    g_mutex_clear(&round.lock);

    for (OpenThread *thread = open; thread < open + count; thread++) {
        if (!is_complete || thread->is_given_up) {
            drop_stack(thread);
            continue;
        }

        // A thread without flow gets an empty stack index, but is not counted.
        if (job->unwinds && !job->counting && !thread->result->stack_index && !thread->is_published)
            begin_stack(&round, thread);
        if (thread->result->stack_index)
            finish_stack(&round, thread);
    }
    return is_complete;
}
