// Finds out in the background where the listed items were: the function that a sample was taken in, or the
// stack in which an execution blocked.
#pragma once

#include "ui/shell/shell.h"

typedef struct {
    Shell *shell;
    GHashTable *names; // the index of a sample or execution -> const char *, or NULL before the first answer
    Job *job;
} ItemNames;

// NULL until a job has found the name. Empty for an execution that did not block.
const char *item_names_find(const ItemNames *names, uint32_t item);
// Starts a job to name rows [first, end) of `items` (uint32_t indexes) and the rows near them, unless their
// names are known.
void item_names_want(ItemNames *names, bool of_samples, const GArray *items, size_t first, size_t end);
// Forgets the names, also those that a job is still finding.
void item_names_clear(ItemNames *names);
