// Works through the selected samples of one event on all cores, in batches of bounded size in which identical
// samples are merged. Results are taken in order, so they never depend on the number of threads.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// Samples of one thread and memory map that have the same addresses. `sample.repeat` counts them all.
typedef struct {
    Sample sample;
    const MemoryMap *memory_map;
    uint32_t thread;
    uint32_t hash;
} SampleGroup;

typedef struct {
    void *data;
    // Make and free the state that one worker thread needs for itself.
    void *(*start)(void *data);
    GDestroyNotify finish;
    // Runs on any thread. The groups are in the order of their first samples.
    void *(*count)(void *data, void *worker, const SampleGroup *groups, size_t count);
    // Runs on any thread, one call at a time.
    void (*merge)(void *data, const void *result);
    GDestroyNotify free_result;

    // Optional, in place of the last three: takes each sample as it is read, on any thread. Samples are then
    // neither merged nor in order. Calls of `finish` never overlap, so it may add up the workers' results.
    void (*take)(void *worker, const MemoryMap *memory_map, const Sample *sample);
} SampleWork;

// Adds what was lost in reading to `notes`. Fails only if it is cancelled.
bool sample_batches_run(Session *session, const Selection *selection, uint32_t event, const SampleWork *work,
                        Notes *notes, Progress *progress, GError **error);
