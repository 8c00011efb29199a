// Turns a sample's call chain, or its call-stack LBR, into frames. A chain of frame pointers misses the
// caller of any function that has not set its own, and misses tail calls, so each link is checked against the
// code.
#pragma once

#include "unwind/lbr/frame_builder.h"
#include "unwind/lbr/unwinding.h"

// `newest` is the frame in which the branch stack ends, or NO_FRAME. That frame gets its callers if the call
// chain agrees with it. Returns the frame in which the sample was taken, or NO_FRAME, and sets the result's
// place and fault.
FrameId call_chain_add(FrameBuilder *builder, const Event *event, const Sample *sample, FrameId newest,
                       Unwinding *result);
