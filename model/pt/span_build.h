// Turns decoded flow into a span's runs. For the model's own use.
#pragma once

#include "model/pt/span.h"
#include "model/pt/trace.h"

// Remembers what calls, returns and jumps did to the stack, from one span to the next. One thread at a time
// may use it, and only while the stack indexes stay the same. Free it with g_free().
typedef struct TransferCache TransferCache;
TransferCache *transfer_cache_new(void);

// NULL if the span has nothing to show. The flow must contain no fragments. `cache` may be NULL.
const Span *span_build(const Session *session, const TimedBlock *block, const Flow *flow, uint32_t index,
                       SpanDetail detail, TransferCache *cache);
