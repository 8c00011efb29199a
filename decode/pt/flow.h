// The flow decoder: turns a PSB block into a path of basic blocks, with events along it, cut into spans.
#pragma once

#include "decode/pt/flow_types.h"

// One thread at a time may use a decoder.

FlowDecoder *flow_decoder_new(Graph *graph);
void flow_decoder_free(FlowDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowDecoder, flow_decoder_free)

// From now on, hot code is memoised, so flows may contain FLOW_FRAGMENTS. Each further call lets the decoder
// forget its fragments if it has no room for more, so call this wherever no FragmentId is still in use.
void flow_decoder_use_memo(FlowDecoder *decoder);

// The result depends only on the block, and is valid until the decoder's next call.
const Flow *flow_decode(FlowDecoder *decoder, const FlowSource *source, const PsbBlock *block);

// Where flow went from the last basic block before one of the span's events. NO_PLACE if the trace does not
// say.
Place flow_place_after(const Flow *flow, const Block *blocks, const FlowSpan *span, const FlowEvent *event);
