// Model work on worker threads, so that keys never wait. The title bar shows the progress of a job that
// takes a while, and Ctrl-C cancels all jobs. Call these functions on the UI thread.
#pragma once

#include "model/work/progress.h"

typedef struct Job Job;
typedef struct Shell Shell;

typedef struct {
    // On a worker. `work` holds the question and takes the answer. It must not touch the view: a job that
    // was superseded may still be running.
    bool (*run)(void *work, Progress *progress, GError **error);
    // On the UI thread, unless the job was superseded or dropped; a redraw follows. `error` is NULL after
    // success, and ERROR_CANCELLED after Ctrl-C. It may steal from `work`, and start jobs.
    void (*finish)(void *owner, void *work, const GError *error);
    // On the UI thread, always, once `run` has returned.
    GDestroyNotify free;
} JobType;

// `*slot` is the owner's handle: it holds the job until just before `finish`, and is NULL otherwise. A job
// that is still in the slot is superseded. All jobs have ended before the views are destroyed.
void job_start(Shell *shell, Job **slot, const JobType *type, void *owner, void *work);

// Cancels the slot's job, if any. Its `finish` is not called.
void job_drop(Job **slot);
