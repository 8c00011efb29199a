// Builds the frames that one sample shows. Callers are found in any order, so the frames become contexts only
// at the end.
#pragma once

#include "unwind/context_tree.h"
#include "unwind/lbr/locator.h"

typedef uint32_t FrameId;
#define NO_FRAME UINT32_MAX

typedef struct {
    Context link;        // `parent` is a FrameId here, or NO_FRAME
    FrameId replacement; // of a stub: the frame that took its place, and has the same caller
    ContextId id;        // ROOT_CONTEXT until it is interned
    bool is_rooted;      // the call chain has supplied its callers
} PendingFrame;

typedef struct FrameBuilderCache FrameBuilderCache;

typedef struct {
    Locator *locator;
    bool chains_are_complete; // they were not made by walking frame pointers
    PendingFrame *frames;     // adding a frame may move them
    uint32_t count, capacity;
    FrameBuilderCache *cache;
} FrameBuilder;

FrameBuilder *frame_builder_new(Locator *locator);
void frame_builder_free(FrameBuilder *builder);

// Adds a frame of the address's function, with no caller yet.
FrameId frame_builder_add(FrameBuilder *builder, const LocatedAddress *located);

// Makes `parent` the frame's caller through the instruction at `site`, which is not trusted without code.
void frame_builder_link(FrameBuilder *builder, FrameId frame, FrameId parent, const LocatedAddress *site,
                        FrameKind kind);

// Gives `frame` the caller and call site of `stub`.
void frame_builder_replace(FrameBuilder *builder, FrameId stub, FrameId frame);

// Makes `parent` the frame's caller through the call at `site`, where other frames may have stood between the
// two: those that have left by tail calls and, with `may_skip`, the one that a walk of frame pointers misses.
// Frames that the code proves are put back, and the rest becomes a gap. `target` is where the call went, or 0
// if only the code can tell. Returns whether the call led straight to the frame.
bool frame_builder_link_across(FrameBuilder *builder, FrameId frame, FrameId parent,
                               const LocatedAddress *site, uint64_t target, bool may_skip);

// The call that a return address follows. Without code it is a byte within that call.
LocatedAddress frame_builder_call_before(FrameBuilder *builder, const LocatedAddress *returned);

// Whether the frame's own call would return to `located`.
bool frame_builder_returns_to(FrameBuilder *builder, FrameId frame, const LocatedAddress *located);

// As binary_frame_pointer(), but cached.
FramePointer frame_builder_frame_pointer(FrameBuilder *builder, Place place);

// Call this once all links are made, and before frame_builder_intern().
void frame_builder_finish(FrameBuilder *builder);
// Adds the frame and its callers to `tree`.
ContextId frame_builder_intern(FrameBuilder *builder, FrameId frame, ContextTree *tree);
