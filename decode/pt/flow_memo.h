// Memoises the flow decoder, so that hot code is decoded by table lookup. For the decoder's own use.
#pragma once

#include "decode/pt/flow_types.h"

typedef struct FlowMemo FlowMemo;

FlowMemo *flow_memo_new(void);
void flow_memo_free(FlowMemo *memo);

// Forgets everything if the memo is full, which makes the fragment ids of earlier flows invalid.
void flow_memo_make_room(FlowMemo *memo);

// Call once the packets of a PSB block have been scanned. Returns whether the memo is worth trying on it.
bool flow_memo_begin_block(FlowDecoder *decoder);

// Follows TNT bits and targets for as long as the memo knows or can learn what they do, which may be not at
// all. Returns whether it is worth calling again in this PSB block.
bool flow_memo_run(FlowDecoder *decoder);
