// Builds the stack index of every thread in the background, and then the flow stats of the whole trace.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "model/overview/crash.h"
#include "model/pt/indexer.h"
#include "model/pt/stack_index.h"

// The job's selection is one execution of the thread.
static bool index_one_thread(JobWork *work, Progress *progress, GError **error)
{
    return indexer_index_stacks(work->session, work->selection, progress, error);
}

typedef struct {
    FlowStats *stats;
    GPtrArray *crashes; // as in Indexing
} IndexResult;

static void index_result_free(void *data)
{
    g_autofree IndexResult *result = data;
    if (!result)
        return;
    flow_stats_free(result->stats);
    g_clear_pointer(&result->crashes, g_ptr_array_unref);
}

static GPtrArray *describe_crashes(Session *session, const Progress *progress)
{
    GPtrArray *crashes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(crashes, (int)session->schedule->threads->len);
    Crash crash;
    for (uint32_t thread = 0; thread < crashes->len; thread++)
        if (crash_find(session, thread, &crash, progress))
            crashes->pdata[thread] = crash_describe(session, &crash);
    return crashes;
}

static bool index_all_threads(JobWork *work, Progress *progress, GError **error)
{
    if (!indexer_index_stacks(work->session, work->selection, progress, error))
        return false;

    IndexResult *result = g_new0(IndexResult, 1);
    work->result = result;
    result->stats = flow_stats_collect(work->session, work->selection, progress, error);
    if (!result->stats)
        return false;
    result->crashes = describe_crashes(work->session, progress);
    return progress_check(progress, error);
}

static void finish_indexing(void *owner, JobWork *work, const GError *error)
{
    Shell *shell = owner;
    if (error) {
        if (error->code != ERROR_CANCELLED)
            shell_complain(shell, "%s", error->message);
    } else if (work->result) {
        IndexResult *result = work->result;
        shell->indexing.stats = g_steal_pointer(&result->stats);
        shell->indexing.crashes = g_steal_pointer(&result->crashes);
        shell_notify(shell, NOTICE_INDEXED);
    } else {
        // One thread went first. The others follow.
        indexing_start(shell);
    }
}

// `thread` is NO_INDEX for all threads.
static void start_job(Shell *shell, uint32_t thread)
{
    static const JobType one = {.run = index_one_thread, .finish = finish_indexing};
    static const JobType all = {
        .run = index_all_threads, .finish = finish_indexing, .free_result = index_result_free};

    g_autoptr(Selection) selection = selection_new();
    if (thread != NO_INDEX) {
        const GArray *executions = schedule_thread(shell->session->schedule, thread)->executions;
        g_array_append_vals(selection->executions, executions->data, MIN(executions->len, 1));
    }

    shell->indexing.thread = thread;
    job_start_on(shell, selection, &shell->indexing.job, thread == NO_INDEX ? &all : &one, shell, NULL);
}

void indexing_start(Shell *shell)
{
    if (shell->session->recording->streams->len > 0 && !shell->indexing.stats && !shell->indexing.job)
        start_job(shell, NO_INDEX);
}

void indexing_poll(Shell *shell)
{
    uint32_t ready_count = 0;
    for (uint32_t thread = 0; thread < shell->session->schedule->threads->len; thread++)
        ready_count += stack_index_is_ready(shell->session, thread);

    if (ready_count != shell->indexing.ready_count)
        shell_notify(shell, NOTICE_INDEXED);
    shell->indexing.ready_count = ready_count;
}

// Threads are indexed together, so putting one first throws away the work done so far. That pays only early
// in the job, and only if other threads are waiting too.
static bool is_worth_restarting(const Shell *shell, uint32_t thread)
{
    const Indexing *indexing = &shell->indexing;
    const Progress *progress = job_progress(indexing->job);
    if (indexing->thread == thread || progress->done > progress->total / 4)
        return false;

    const Schedule *schedule = shell->session->schedule;
    for (uint32_t other = 0; other < schedule->threads->len; other++)
        if (other != thread && schedule_thread(schedule, other)->may_have_flow &&
            !stack_index_is_ready(shell->session, other))
            return true;
    return false;
}

void shell_want_stack_index(Shell *shell, uint32_t thread)
{
    if (shell->session->recording->streams->len == 0 || stack_index_is_ready(shell->session, thread))
        return;

    if (!shell->indexing.job || is_worth_restarting(shell, thread))
        start_job(shell, thread);
}

const char *shell_crash(const Shell *shell, uint32_t thread)
{
    return shell->indexing.crashes ? shell->indexing.crashes->pdata[thread] : NULL;
}

const FlowStats *shell_flow_stats(const Shell *shell)
{
    return shell->indexing.stats;
}
