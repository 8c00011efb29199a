// Reads the selected samples of one event in batches of bounded size, with identical ones merged.
#pragma once

#include "model/session.h"

// Samples of one thread and address space that hold the same addresses. `sample.repeat` counts them all.
typedef struct {
    Sample sample;
    const Layout *layout;
    uint32_t thread;
    uint32_t hash;
} SampleGroup;

// One thread at a time may use a batch. What it is made from must outlive it.
typedef struct SampleBatch SampleBatch;

SampleBatch *sample_batch_new(Session *session, const Selection *selection, uint32_t event);
void sample_batch_free(SampleBatch *batch);

// How many batches the recording's samples make.
size_t sample_batch_count(const Session *session);

// The groups of the batch with this index, in the order of their first samples. They hold until the next
// call.
const SampleGroup *sample_batch_load(SampleBatch *batch, size_t index, size_t *count);

// Reads one sample, and gives the address space that it was taken in.
const Layout *sample_read(Session *session, const SampleRef *ref, Sample *sample);
