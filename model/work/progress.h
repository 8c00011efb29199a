// Lets one thread watch and cancel work that runs on other threads. A Progress starts as all zeros.
// Every function that takes a Progress also accepts NULL.
#pragma once

#include "decode/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic(const char *) stage; // a static word for people, such as "indexing"; NULL before the first
    _Atomic uint64_t done, total;
    atomic_bool cancelled;
} Progress;

// Starts a new stage of `total` units, none of them done.
void progress_begin(Progress *progress, const char *stage, uint64_t total);
void progress_advance(Progress *progress, uint64_t amount);

// Asks the work to stop at its next progress_check(). Any thread may call this.
void progress_cancel(Progress *progress);

// False, with ERROR_CANCELLED, once the work is cancelled.
bool progress_check(const Progress *progress, GError **error);
