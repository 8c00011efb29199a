// The flow decoder: turns a PSB block into a path of basic blocks, with events along it, cut into spans.
#pragma once

#include "decode/pt/flow_types.h"

// One thread at a time may use a decoder.

FlowDecoder *flow_decoder_new(Graph *graph);
void flow_decoder_free(FlowDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowDecoder, flow_decoder_free)

// The result depends only on the block, and is valid until the decoder's next call.
const Flow *flow_decode(FlowDecoder *decoder, const FlowSource *source, const PsbBlock *block);
