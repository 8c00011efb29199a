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
// The same for a walk that visits each span once. A block of one span is then not needed again, so its flow
// is left in `decoder` and not copied. `*held` gets a new reference if the flow is the cache's, and else
// NULL.
const Flow *block_cache_visit(Session *session, FlowDecoder *decoder, const TimedBlock *timed,
                              DecodedBlock **held);
void decoded_block_unref(DecodedBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DecodedBlock, decoded_block_unref)
