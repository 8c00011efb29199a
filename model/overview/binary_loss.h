// How much of a recording could not be read because of one binary.
#pragma once

#include "model/pt/flow_stats.h"

// What is known so far. Either part may be NULL.
typedef struct {
    const FlowStats *stats;
    const uint64_t *samples; // by BinaryId, as sample_place_count() gives them
} LossSources;

// As in "120 branches not followed, 3 gaps"; NULL if nothing was lost. The caller frees the text.
char *binary_loss_describe(const LossSources *sources, const BinaryInfo *binary);

// Whether the user should supply the binary. Many files are mapped and never run, so a missing one matters
// only if it has cost something.
bool binary_loss_matters(const LossSources *sources, const BinaryInfo *binary);

// Orders binaries (const BinaryInfo *) with the greatest loss first, and those that are missing at no cost
// last. Ties keep their order.
void binary_loss_sort(const LossSources *sources, GPtrArray *binaries);
