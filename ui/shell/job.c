#include "ui/shell/job.h"

#include "ui/shell/state.h"
#include "ui/shell/terminal.h"

#include "decode/binary/download.h"

#include <malloc.h>

// Quick jobs would only make the progress bar flicker.
#define QUIET_US 120000

struct Job {
    const JobType *type;
    void *owner;
    JobWork work;
    Job **slot; // NULL once it is dropped
    Progress progress;
    GError *error;
    GThread *thread;
    gint64 start_time;
    atomic_bool has_ended;
};

static void *run_job(void *data)
{
    Job *job = data;
    if (!job->type->run(&job->work, &job->progress, &job->error) && !job->error)
        g_set_error_literal(&job->error, PTVIEW_ERROR, ERROR_CANCELLED, "cancelled");

    // What a long job has freed lies in its threads' arenas, where the next job may not find it.
    if (g_get_monotonic_time() - job->start_time > QUIET_US)
        malloc_trim(0);

    job->has_ended = true;
    terminal_wake();
    return NULL;
}

void job_start_on(Shell *shell, const Selection *selection, Job **slot, const JobType *type, void *owner,
                  void *request)
{
    ASSERT_UI_THREAD(shell);
    job_drop(slot);

    Job *job = g_new0(Job, 1);
    job->type = type;
    job->owner = owner;
    job->work =
        (JobWork){.session = shell->session, .selection = selection_copy(selection), .request = request};
    job->slot = slot;
    job->start_time = g_get_monotonic_time();

    *slot = job;
    g_ptr_array_add(shell->jobs, job);
    job->thread = g_thread_new("job", run_job, job);
}

void job_start(Shell *shell, Job **slot, const JobType *type, void *owner, void *request)
{
    job_start_on(shell, shell->selection, slot, type, owner, request);
}

void job_drop(Job **slot)
{
    Job *job = g_steal_pointer(slot);
    if (!job)
        return;

    job->slot = NULL;
    progress_cancel(&job->progress);
}

const Progress *job_progress(const Job *job)
{
    return &job->progress;
}

// Waits for the job, hands its result to the owner unless it was dropped, and frees it.
static void retire(Job *job)
{
    g_thread_join(job->thread);
    if (job->slot) {
        *job->slot = NULL;
        job->type->finish(job->owner, &job->work, job->error);
    }

    if (job->work.result)
        job->type->free_result(job->work.result);
    if (job->work.request)
        job->type->free_request(job->work.request);
    selection_free(job->work.selection);
    g_clear_error(&job->error);
    g_free(job);
}

void jobs_deliver(Shell *shell)
{
    // Jobs that start meanwhile wait for the next round, so a chain of them cannot shut out the keys.
    guint index = 0;
    for (guint left = shell->jobs->len; left > 0; left--) {
        const Job *job = shell->jobs->pdata[index];
        if (job->has_ended)
            retire(g_ptr_array_steal_index(shell->jobs, index));
        else
            index++;
    }
}

bool jobs_cancel(Shell *shell)
{
    download_cancel();
    bool any = false;
    for (guint i = 0; i < shell->jobs->len; i++) {
        Job *job = shell->jobs->pdata[i];
        any |= !atomic_exchange(&job->progress.cancelled, true);
    }
    return any;
}

void jobs_end(Shell *shell)
{
    download_stop();
    for (guint i = 0; i < shell->jobs->len; i++) {
        Job *job = shell->jobs->pdata[i];
        if (job->slot)
            job_drop(job->slot);
    }

    while (shell->jobs->len > 0)
        retire(g_ptr_array_steal_index(shell->jobs, 0));
}

const Progress *jobs_progress(const Shell *shell)
{
    const Progress *best = NULL;
    for (guint i = 0; i < shell->jobs->len; i++) {
        const Job *job = shell->jobs->pdata[i];
        if (job->progress.cancelled || g_get_monotonic_time() - job->start_time < QUIET_US)
            continue;

        // The user waits for the newest job, unless that has not begun because it waits for an older one.
        if (!best || job->progress.done > 0)
            best = &job->progress;
    }
    return best;
}
