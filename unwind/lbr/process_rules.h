// Unwinds a sample over the whole process. It replays the branch stack from its oldest entry, so that it sees
// tail calls, stubs and interrupts happen, and then joins the call chain to the frames that are still open.
// Where the entries do not fit together, the stack starts again without callers.
#pragma once

#include "unwind/lbr/frame_builder.h"
#include "unwind/lbr/step_list.h"

Unwinding process_rules_unwind(FrameBuilder *builder, const Event *event, const Sample *sample,
                               ContextTree *tree, StepList *steps);
