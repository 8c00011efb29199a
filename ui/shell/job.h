// Runs model work on worker threads, so that keys never wait. The title bar shows the progress of a job that
// takes a while, and Ctrl-C cancels all jobs. Call these functions on the UI thread.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

typedef struct Job Job;
typedef struct Shell Shell;

// What a job is asked, and what it answers. The job owns all of it but the session.
typedef struct {
    Session *session;
    Selection *selection; // a copy, so the user may change the selection while the job runs
    void *request;        // whatever else `run` needs, or NULL
    void *result;         // NULL until `run` sets it
} JobWork;

typedef struct {
    // Runs on a worker. It must not touch the view, since a superseded job may still be running.
    bool (*run)(JobWork *work, Progress *progress, GError **error);
    // Runs on the UI thread, unless the job was superseded or dropped; a redraw follows. `error` is NULL
    // after success, and ERROR_CANCELLED after Ctrl-C. It may steal from `work`, and start jobs.
    void (*finish)(void *owner, JobWork *work, const GError *error);
    // These run on the UI thread, last of all, and never on NULL. A job without a request or a result may
    // leave the function out.
    GDestroyNotify free_request, free_result;
} JobType;

// Starts a job on the shell's selection, and takes over `request`.
// `*slot` is the owner's handle: it points to the job until just before `finish`, and is NULL otherwise. A
// job that is still in the slot is superseded. All jobs have ended before the views are destroyed.
void job_start(Shell *shell, Job **slot, const JobType *type, void *owner, void *request);
// The same for another selection, which is copied.
void job_start_on(Shell *shell, const Selection *selection, Job **slot, const JobType *type, void *owner,
                  void *request);

// Cancels the slot's job, if any. Its `finish` is not called.
void job_drop(Job **slot);
