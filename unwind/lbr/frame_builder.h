// The frames that one sample shows, while their callers are still being found.
#pragma once

#include "unwind/context_tree.h"
#include "unwind/lbr/locator.h"

typedef uint32_t FrameId;
#define NO_FRAME UINT32_MAX

typedef struct {
    Context link;   // `parent` is a FrameId here, or NO_FRAME
    FrameId heir;   // the frame that took a stub's place, and whose caller is therefore the stub's too
    ContextId id;   // ROOT_CONTEXT until it is interned
    bool is_rooted; // the call chain has supplied its callers
} SketchFrame;

typedef struct SketchMemory SketchMemory;

typedef struct {
    Locator *locator;
    bool chains_are_complete; // they were not made by walking frame pointers
    SketchFrame *frames;      // adding a frame may move them
    uint32_t count, capacity;
    SketchMemory *memory;
} Sketch;

Sketch *sketch_new(Locator *locator);
void sketch_free(Sketch *sketch);

// A frame of the spot's function, with no caller yet.
FrameId sketch_add(Sketch *sketch, const Spot *spot);

// Makes `parent` the frame's caller through the instruction at `site`, which is not trusted without code.
void sketch_link(Sketch *sketch, FrameId frame, FrameId parent, const Spot *site, FrameKind kind);

// Gives `frame` the caller and call site of `stub`.
void sketch_replace(Sketch *sketch, FrameId stub, FrameId frame);

// The same as a link by a call, where other frames may have stood between the two: those that have left by
// tail calls, and with `may_skip` the one that a walk of frame pointers misses. Frames that the code proves
// are put back, and the rest becomes a gap. `target` is where the call went, or 0 if only the code can tell.
// Returns whether the call led straight to the frame.
bool sketch_link_across(Sketch *sketch, FrameId frame, FrameId parent, const Spot *site, uint64_t target,
                        bool may_skip);

// The call that a return address follows. Without code it is a byte within that call.
Spot sketch_call_before(Sketch *sketch, const Spot *returned);

// Whether the frame's own call would return to `spot`.
bool sketch_returns_to(Sketch *sketch, FrameId frame, const Spot *spot);

FramePointer sketch_frame_pointer(Sketch *sketch, Place place);

// Once all links are made.
void sketch_finish(Sketch *sketch);
ContextId sketch_intern(Sketch *sketch, FrameId frame, ContextTree *tree);
