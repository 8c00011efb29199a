// Runs numbered pieces of work on several threads, and consumes their results in order. Only a bounded number
// of results are in flight, and the outcome never depends on the number of threads.
#pragma once

#include "model/work/progress.h"

typedef struct {
    size_t count;
    void *data;

    // Optional: make and free a worker, which is the state that one thread needs for itself. Calls of
    // `finish` never overlap.
    void *(*start)(void *data);
    void (*finish)(void *data, void *worker);

    // Runs on any thread. The result may be NULL.
    void *(*produce)(void *data, void *worker, size_t index);
    // Optional. Runs on any thread, one call at a time, in order of index, and owns the result. Returning
    // false ends the work.
    bool (*consume)(void *data, size_t index, void *result);
    // Frees a result that was not consumed.
    GDestroyNotify discard;
} Pipeline;

// Advances the progress by one per piece. Fails only if the work is cancelled.
bool pipeline_run(const Pipeline *pipeline, unsigned threads, Progress *progress, GError **error);
