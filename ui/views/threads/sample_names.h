// Names the functions that listed samples were taken in, in the background.
#pragma once

#include "ui/shell/shell.h"

typedef struct {
    Shell *shell;
    GHashTable *names; // sample index -> const char *, or NULL before the first answer
    Job *job;
} SampleNames;

// NULL until a job has found the name.
const char *sample_names_find(const SampleNames *names, uint32_t sample);
// Starts a job to name rows [first, end) of `samples` (uint32_t indexes) and the rows near them, unless their
// names are known.
void sample_names_want(SampleNames *names, const GArray *samples, size_t first, size_t end);
void sample_names_clear(SampleNames *names);
