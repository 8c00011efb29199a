// Undoes `perf record -z`. The compressed records of a file are pieces of one zstd frame that is never
// closed, and they end in the middle of records, so all are inflated in order into a spool.
#pragma once

#include "decode/input/storage.h"

typedef struct Inflater Inflater;

// `file_size` limits how much may come out.
Inflater *inflater_new(Recording *recording, uint64_t file_size, GError **error);
void inflater_free(Inflater *inflater);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inflater, inflater_free)

// Damaged data is not a failure: it ends the output, with a note.
bool inflater_feed(Inflater *inflater, Bytes piece, GError **error);

// Gives all that was inflated, which the recording keeps.
bool inflater_finish(Inflater *inflater, Bytes *records, GError **error);
