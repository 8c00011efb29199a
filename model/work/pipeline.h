// Runs numbered pieces of work on several threads and takes their results in order, with a bounded number
// in flight. Results thus never depend on the number of threads.
#pragma once

#include "model/work/progress.h"

typedef struct {
    size_t count;
    void *data;

    // Optional: what one thread needs for itself. `finish` calls never overlap.
    void *(*start)(void *data);
    void (*finish)(void *data, void *worker);

    // Runs on any thread. The result may be NULL.
    void *(*produce)(void *data, void *worker, size_t index);
    // Optional. Runs on any thread, one call at a time, by index, and owns the result. False ends the work.
    bool (*consume)(void *data, size_t index, void *result);
    // Frees a result that was not consumed.
    GDestroyNotify discard;
} Pipeline;

// Advances the progress by one per piece. Fails only if it is cancelled.
bool pipeline_run(const Pipeline *pipeline, unsigned threads, Progress *progress, GError **error);
