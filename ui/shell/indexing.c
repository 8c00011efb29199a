// Builds the history of all threads in the background, and then their census.
#include "ui/shell/state.h"

#include "model/pt/indexer.h"
#include "model/pt/stack_index.h"

typedef struct {
    Session *session;
    uint32_t thread; // NO_INDEX for all
    FlowStats *stats;
} IndexingWork;

static bool summarise(void *data, Progress *progress, GError **error)
{
    IndexingWork *work = data;
    g_autoptr(Selection) selection = selection_new();
    if (work->thread != NO_INDEX) {
        const GArray *executions = schedule_thread(work->session->schedule, work->thread)->executions;
        g_array_append_vals(selection->executions, executions->data, MIN(executions->len, 1));
        return indexer_index_stacks(work->session, selection, progress, error);
    }
    if (!indexer_index_stacks(work->session, selection, progress, error))
        return false;
    work->stats = flow_stats_collect(work->session, selection, progress, error);
    return work->stats;
}

static void finish(void *owner, void *data, const GError *error)
{
    Shell *shell = owner;
    IndexingWork *work = data;
    if (error) {
        if (error->code != ERROR_CANCELLED)
            shell_complain(shell, "%s", error->message);
    } else if (work->stats) {
        shell->indexing.stats = g_steal_pointer(&work->stats);
        shell_notify(shell, NOTICE_INDEXED);
    } else {
        summary_start(shell);
    }
}

static void free_work(void *data)
{
    IndexingWork *work = data;
    g_clear_pointer(&work->stats, flow_stats_free);
    g_free(work);
}

static void start(Shell *shell, uint32_t thread)
{
    static const JobType type = {summarise, finish, free_work};
    IndexingWork *work = g_new(IndexingWork, 1);
    *work = (IndexingWork){.session = shell->session, .thread = thread};
    shell->indexing.favourite = thread;
    job_start(shell, &shell->indexing.job, &type, shell, work);
}

void summary_start(Shell *shell)
{
    if (shell->session->recording->streams->len > 0 && !shell->indexing.stats && !shell->indexing.job)
        start(shell, NO_INDEX);
}

void summary_poll(Shell *shell)
{
    uint32_t ready = 0;
    for (uint32_t thread = 0; thread < shell->session->schedule->threads->len; thread++)
        ready += stack_index_is_ready(shell->session, thread);
    if (ready != shell->indexing.ready)
        shell_notify(shell, NOTICE_INDEXED);
    shell->indexing.ready = ready;
}

// Threads are summarised together, so putting one first throws away what was done so far.
static bool is_worth_restarting(const Shell *shell, uint32_t thread)
{
    const Indexing *indexing = &shell->indexing;
    const Progress *progress = job_progress(indexing->job);
    if (indexing->favourite == thread || progress->done > progress->total / 4)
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
        start(shell, thread);
}

const FlowStats *shell_flow_stats(const Shell *shell)
{
    return shell->indexing.stats;
}
