// Turns decoded flow into a span's runs. For the model's own use.
#pragma once

#include "model/pt/span.h"
#include "model/pt/trace.h"

// NULL if the span has nothing to show. The flow must contain no fragments.
const Span *span_build(const Session *session, const TimedBlock *block, const Flow *flow, uint32_t index,
                       SpanDetail detail);
