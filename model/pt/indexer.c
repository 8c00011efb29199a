// A pass is nearly always one round. It takes more if it counts very many threads, or if recursion makes a
// round give a thread up.
#include "model/pt/indexer.h"

#include "model/pt/index_round.h"

enum {
    // The counts of this many small threads take about 100 MB.
    MAX_COUNTED_THREADS = 512,
};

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

// Whether the job has anything to do for a thread that it is asked about.
static bool has_work(const Trace *trace, const IndexJob *job, uint32_t thread)
{
    if (job->counting || job->visitor)
        return true;
    return job->unwinds ? !trace->stack_indexes[thread] : !trace->flow_logs[thread];
}

static void publish(Trace *trace, RoundThread *thread)
{
    if (!trace->flow_logs[thread->thread])
        trace->flow_logs[thread->thread] = g_steal_pointer(&thread->flow_log);
    if (thread->stack_index)
        trace->stack_indexes[thread->thread] = g_steal_pointer(&thread->stack_index);
}

// Runs rounds over the threads until none is given up. Every such round merges more sites, so this ends.
static bool index_threads(Session *session, const IndexJob *job, RoundThread *threads, size_t count,
                          DwarfPrefetch *prefetch, Progress *progress, GError **error)
{
    bool is_complete = true;
    while (count > 0) {
        is_complete = index_round_run(session, job, threads, count, prefetch, progress, error);

        size_t given_up = 0;
        for (size_t i = 0; i < count; i++) {
            RoundThread thread = threads[i];
            if (is_complete && thread.better_sites)
                threads[given_up++] = (RoundThread){.thread = thread.thread,
                                                    .merged_sites = g_steal_pointer(&thread.better_sites)};
            else if (is_complete)
                publish(session->trace, &thread);
            round_thread_clear(&thread);
        }
        count = given_up;
    }
    return is_complete;
}

static bool run_job(Session *session, const FlowRange *flow_range, const IndexJob *job, Progress *progress,
                    GError **error)
{
    if (!take_turn(session->trace, progress, error))
        return false;

    g_autofree RoundThread *threads = g_new0(RoundThread, session->schedule->threads->len);
    size_t count = 0;
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++)
        if (flow_range->threads[thread] && has_work(session->trace, job, thread))
            threads[count++].thread = thread;

    g_autoptr(DwarfPrefetch) prefetch =
        job->counting && job->counting->prefetches_frames ? dwarf_prefetch_new(session) : NULL;
    size_t at_once = job->counting ? MAX_COUNTED_THREADS : count;
    bool is_complete = true;
    for (size_t first = 0; first < count && is_complete; first += at_once)
        is_complete = index_threads(session, job, threads + first, MIN(at_once, count - first), prefetch,
                                    progress, error);

    end_turn(session->trace);
    return is_complete;
}

bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error)
{
    return run_job(session, flow_range, &(IndexJob){.unwinds = depth == INDEX_STACKS}, progress, error);
}

bool indexer_count(Session *session, const FlowRange *flow_range, const ThreadCounting *counting,
                   Progress *progress, GError **error)
{
    return run_job(session, flow_range, &(IndexJob){.unwinds = true, .counting = counting}, progress, error);
}

bool indexer_visit(Session *session, const FlowRange *flow_range, const SpanVisitor *visitor,
                   Progress *progress, GError **error)
{
    return run_job(session, flow_range, &(IndexJob){.visitor = visitor}, progress, error);
}

bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (session->recording->streams->len == 0)
        return true;
    g_auto(FlowRange) flow_range = {0};
    return flow_range_init(&flow_range, session, selection, error) &&
           indexer_run(session, &flow_range, INDEX_STACKS, progress, error);
}
