// Reads samples with their frames as run-time addresses, and finds the memory map of each.
// One thread at a time may use a source.
#pragma once

#include "model/session/session.h"
#include "unwind/lbr/unwinder.h"

typedef struct SampleSource SampleSource;

// The selection may be NULL. Its --pid picks the mappings of samples that name no process.
SampleSource *sample_source_new(Session *session, const Selection *selection);
void sample_source_free(SampleSource *source);

const MemoryMap *sample_source_read(SampleSource *source, const SampleRef *ref, Sample *sample);

// An unwinder for the scope of the whole process. It looks at some of the samples to learn whether their call
// chains are complete.
Unwinder *sample_unwinder_new(Session *session, Scope *process);

// Adds what was lost in the samples that the source has read.
void sample_source_add_notes(const SampleSource *source, Notes *notes);
