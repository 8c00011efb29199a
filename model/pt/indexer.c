// A pass is nearly always one round. It takes more if it unwinds very many threads at once, or if recursion
// makes a round give a thread up.
#include "model/pt/indexer.h"

#include "model/pt/fork_callers.h"
#include "model/pt/index_round.h"
#include "model/pt/round_plan.h"

enum {
    MAX_OPEN_THREADS = 256, // the counts of this many small threads take up to 100 MB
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
}

// Runs rounds over the threads (uint32_t) until none is given up. Every such round merges more sites, so this
// ends.
static bool index_threads(const IndexPass *pass, const GArray *indexes, Progress *progress, GError **error)
{
    size_t count = indexes->len;
    g_autofree RoundThread *threads = g_new0(RoundThread, count);
    for (size_t i = 0; i < count; i++)
        threads[i].thread = g_array_index(indexes, uint32_t, i);

    bool is_complete = true;
    while (count > 0) {
        is_complete = index_round_run(pass, threads, count, progress, error);

        size_t given_up = 0;
        for (size_t i = 0; i < count; i++) {
            RoundThread thread = threads[i];
            if (is_complete && thread.better_sites)
                threads[given_up++] = (RoundThread){.thread = thread.thread,
                                                    .merged_sites = g_steal_pointer(&thread.better_sites)};
            else if (is_complete)
                publish(pass->session->trace, &thread);
            round_thread_clear(&thread);
        }
        count = given_up;
    }
    return is_complete;
}

static bool index_in_rounds(const IndexPass *pass, const GArray *threads, Progress *progress, GError **error)
{
    g_autoptr(GPtrArray) rounds = NULL;
    if (pass->finishes_early)
        rounds = round_plan_by_lifetime(pass->session->schedule, threads, MAX_OPEN_THREADS);
    else
        rounds = round_plan_in_order(threads, pass->job->unwinds ? MAX_OPEN_THREADS : SIZE_MAX);

    for (guint i = 0; i < rounds->len; i++)
        if (!index_threads(pass, rounds->pdata[i], progress, error))
            return false;
    return true;
}

// A forked child's stack index needs its parent's. So of many threads the parents go first, and then each of
// the others can be finished as soon as it ends. `threads` are in the order of their births.
static bool index_parents_first(IndexPass pass, const GArray *threads, Progress *progress, GError **error)
{
    const Schedule *schedule = pass.session->schedule;
    g_autofree bool *is_parent = g_new0(bool, schedule->threads->len);
    for (guint i = 0; i < threads->len; i++) {
        uint32_t parent = schedule_forking_thread(schedule, g_array_index(threads, uint32_t, i));
        if (parent != NO_INDEX)
            is_parent[parent] = true;
    }

    g_autoptr(GArray) parents = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < threads->len; i++) {
        uint32_t thread = g_array_index(threads, uint32_t, i);
        g_array_append_val(is_parent[thread] ? parents : others, thread);
    }

    if (!index_in_rounds(&pass, parents, progress, error))
        return false;
    pass.finishes_early = true;
    return index_in_rounds(&pass, others, progress, error);
}

// `wanted` is by thread.
static bool run_job(Session *session, const bool *wanted, const IndexJob *job, Progress *progress,
                    GError **error)
{
    if (!take_turn(session->trace, progress, error))
        return false;

    // Stack indexes are made parents first. Counts keep the order of the schedule.
    g_autofree uint32_t *by_birth = job->counting ? NULL : fork_callers_order(session);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < session->schedule->threads->len; i++) {
        uint32_t thread = by_birth ? by_birth[i] : i;
        if (wanted[thread] && has_work(session->trace, job, thread))
            g_array_append_val(threads, thread);
    }

    g_autoptr(DwarfPrefetch) prefetch =
        job->counting && job->counting->prefetches_frames ? dwarf_prefetch_new(session) : NULL;
    g_autoptr(GHashTable) trees = stack_index_trees_new();
    IndexPass pass = {.session = session,
                      .job = job,
                      .prefetch = prefetch,
                      .trees = trees,
                      .finishes_early = job->counting && !job->counting->in_order};
    bool is_complete;
    if (job->unwinds && !job->counting && threads->len > MAX_OPEN_THREADS)
        is_complete = index_parents_first(pass, threads, progress, error);
    else
        is_complete = index_in_rounds(&pass, threads, progress, error);

    end_turn(session->trace);
    return is_complete;
}

// Gives a stack index to the wanted threads, and to those that forked them.
static bool index_with_parents(Session *session, const bool *wanted, Progress *progress, GError **error)
{
    g_autofree bool *with_parents = g_memdup2(wanted, session->schedule->threads->len * sizeof *wanted);
    fork_callers_mark_parents(session, with_parents);
    return run_job(session, with_parents, &(IndexJob){.unwinds = true}, progress, error);
}

bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error)
{
    if (depth == INDEX_STACKS)
        return index_with_parents(session, flow_range->threads, progress, error);
    return run_job(session, flow_range->threads, &(IndexJob){0}, progress, error);
}

bool indexer_count(Session *session, const FlowRange *flow_range, const ThreadCounting *counting,
                   Progress *progress, GError **error)
{
    // A forked child gets its callers from its parent's stack index.
    g_autofree bool *parents = g_new0(bool, session->schedule->threads->len);
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        uint32_t parent = schedule_forking_thread(session->schedule, thread);
        if (flow_range->threads[thread] && parent != NO_INDEX)
            parents[parent] = true;
    }

    if (!index_with_parents(session, parents, progress, error))
        return false;
    return run_job(session, flow_range->threads, &(IndexJob){.unwinds = true, .counting = counting}, progress,
                   error);
}

bool indexer_visit(Session *session, const FlowRange *flow_range, const SpanVisitor *visitor,
                   Progress *progress, GError **error)
{
    return run_job(session, flow_range->threads, &(IndexJob){.visitor = visitor}, progress, error);
}

bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (session->recording->streams->len == 0)
        return true;
    g_auto(FlowRange) flow_range = {0};
    return flow_range_init(&flow_range, session, selection, error) &&
           indexer_run(session, &flow_range, INDEX_STACKS, progress, error);
}
