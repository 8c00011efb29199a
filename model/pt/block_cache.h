// A cache of the most recently decoded PSB blocks. For the model's own use; any thread may call these
// functions.
#pragma once

#include "model/pt/trace.h"

typedef struct {
    TimedBlock timed;
    Flow flow;
    size_t bytes; // of the path and the events
} DecodedBlock;

BlockCache *block_cache_new(void);
void block_cache_free(BlockCache *cache);

// Decodes the block unless it is cached. Returns a new reference.
DecodedBlock *block_cache_get(Session *session, const TimedBlock *timed);
void decoded_block_unref(DecodedBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DecodedBlock, decoded_block_unref)
