// Lets one thread watch and cancel work that runs on others. Start with all zeros.
// Wherever a function takes a Progress, NULL will do.
#pragma once

#include "decode/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic(const char *) stage; // a static word for people, such as "summarising"; NULL before the first
    _Atomic uint64_t done, total;
    atomic_bool cancelled;
} Progress;

void progress_begin(Progress *progress, const char *stage, uint64_t total);
void progress_advance(Progress *progress, uint64_t amount);

// False, with ERROR_CANCELLED, once the work is cancelled.
bool progress_check(const Progress *progress, GError **error);
