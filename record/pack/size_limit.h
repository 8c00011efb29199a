// Keeps a file within its size. Entries go straight to the file until only the room for a tail is left. From
// then on the newest wait in memory and the older ones are dropped, so the file gets a start, a gap and an
// end.
#pragma once

#include "record/pack/stream.h"

typedef struct {
    StreamOutput output;
    uint64_t limit;
    GQueue tail;          // StreamEntry, oldest first, with packets of their own
    uint64_t tail_size;   // what it would add to the file
    uint64_t spared_size; // of the entries that left the tail for the file
    bool is_in_tail;
    bool has_dropped;
} SizeLimit;

// Takes over what the entry's piece owns.
void size_limit_add(SizeLimit *limit, StreamEntry *entry);
// Whether mappings and code, which are never dropped, have left no room for trace.
bool size_limit_is_exhausted(const SizeLimit *limit);
// Writes the tail, and leaves `reserve` bytes free.
void size_limit_finish(SizeLimit *limit, uint64_t reserve);
