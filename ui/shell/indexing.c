// Builds the history of all threads in the background, and then their census.
#include "ui/shell/state.h"

#include "model/pt/stack_index.h"

typedef struct {
    Session *session;
    uint32_t thread; // NO_INDEX for all
    Census *census;
} SummaryWork;

static bool summarise(void *data, Progress *progress, GError **error)
{
    SummaryWork *work = data;
    g_autoptr(Selection) selection = selection_new();
    if (work->thread != NO_INDEX) {
        const GArray *executions = schedule_thread(work->session->schedule, work->thread)->executions;
        g_array_append_vals(selection->executions, executions->data, MIN(executions->len, 1));
        return history_build(work->session, selection, progress, error);
    }
    if (!history_build(work->session, selection, progress, error))
        return false;
    work->census = census_take(work->session, selection, progress, error);
    return work->census;
}

static void finish(void *owner, void *data, const GError *error)
{
    Shell *shell = owner;
    SummaryWork *work = data;
    if (error) {
        if (error->code != ERROR_CANCELLED)
            shell_complain(shell, "%s", error->message);
    } else if (work->census) {
        shell->summary.census = g_steal_pointer(&work->census);
        shell_notify(shell, NOTICE_HISTORY);
    } else {
        summary_start(shell);
    }
}

static void free_work(void *data)
{
    SummaryWork *work = data;
    g_clear_pointer(&work->census, census_free);
    g_free(work);
}

static void start(Shell *shell, uint32_t thread)
{
    static const JobType type = {summarise, finish, free_work};
    SummaryWork *work = g_new(SummaryWork, 1);
    *work = (SummaryWork){.session = shell->session, .thread = thread};
    shell->summary.favourite = thread;
    job_start(shell, &shell->summary.job, &type, shell, work);
}

void summary_start(Shell *shell)
{
    if (shell->session->recording->streams->len > 0 && !shell->summary.census && !shell->summary.job)
        start(shell, NO_INDEX);
}

void summary_poll(Shell *shell)
{
    uint32_t ready = 0;
    for (uint32_t thread = 0; thread < shell->session->schedule->threads->len; thread++)
        ready += history_is_ready(shell->session, thread);
    if (ready != shell->summary.ready)
        shell_notify(shell, NOTICE_HISTORY);
    shell->summary.ready = ready;
}

// Threads are summarised together, so putting one first throws away what was done so far.
static bool is_worth_restarting(const Shell *shell, uint32_t thread)
{
    const Summary *summary = &shell->summary;
    const Progress *progress = job_progress(summary->job);
    if (summary->favourite == thread || progress->done > progress->total / 4)
        return false;
    const Schedule *schedule = shell->session->schedule;
    for (uint32_t other = 0; other < schedule->threads->len; other++)
        if (other != thread && schedule_thread(schedule, other)->may_have_flow &&
            !history_is_ready(shell->session, other))
            return true;
    return false;
}

void shell_want_history(Shell *shell, uint32_t thread)
{
    if (shell->session->recording->streams->len == 0 || history_is_ready(shell->session, thread))
        return;
    if (!shell->summary.job || is_worth_restarting(shell, thread))
        start(shell, thread);
}

const Census *shell_census(const Shell *shell)
{
    return shell->summary.census;
}
