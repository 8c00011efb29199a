// A context as people see it: named frames, with those of inlined functions and without those of stubs.
// Any thread may call these functions. The first use of a binary reads its symbols and debug info.
#pragma once

#include "decode/image/image.h"
#include "unwind/context_tree.h"

enum {
    MARK_TAIL_CALL = 1,
    MARK_INLINED = 2,
    MARK_INTERRUPT = 4, // a signal or interrupt handler
    MARK_GAP = 8,       // stands for unknown or folded frames, not for a function
    MARK_UNCERTAIN = 16,
};

typedef struct {
    const char *name; // never NULL, not escaped; lives as long as the image
    const char *file; // NULL when unknown
    uint32_t line;    // of `place` in this frame; 0 when unknown
    Place place;      // the frame's call site, or the current instruction; NO_PLACE when unknown
    Place function;   // the entry of the function that holds the code; NO_PLACE with MARK_GAP
    ContextId context;
    uint8_t marks; // MARK_*. MARK_UNCERTAIN is the caller's to add, from the context's depth.
} Frame;

// The whole stack (Frame, outermost first) of the instruction at `place`, which may be NO_PLACE.
GArray *frames_of_stack(const Image *image, const ContextTree *tree, ContextId context, Place place);

// Appends the frames of this context alone while it is at `place`: its function, then what is inlined there.
// The root and stubs have none.
void frames_append(GArray *frames, const Image *image, const ContextTree *tree, ContextId context,
                   Place place);

// For a stack that has no frames, since it is empty or holds only stubs: the one that stands for it.
Frame frames_stand_in(const Image *image, const ContextTree *tree, ContextId context);

// MARK_TAIL_CALL, MARK_INTERRUPT or none: how the context's function was entered.
uint8_t frames_entry_marks(const ContextTree *tree, ContextId context);

// The marks as words, as in "tail call, uncertain"; empty for none. The caller frees the text.
char *frames_describe_marks(uint8_t marks);
