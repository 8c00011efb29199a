// Turns a context into the frames that people see: named, with inlined functions added and stubs left out.
// Any thread may call these functions. The first use of a binary reads its symbols and debug info.
#pragma once

#include "decode/hash.h"
#include "decode/image/image.h"
#include "unwind/context_tree.h"

enum {
    MARK_TAIL_CALL = 1,
    MARK_INLINED = 2,
    MARK_INTERRUPT = 4, // a signal or interrupt handler
    MARK_GAP = 8,       // stands for unknown or folded frames, not for a function
    MARK_UNCERTAIN = 16,
    MARK_MERGED = 32, // a recursive call from one of several sites; see unwind/merged_sites.h
};

typedef struct {
    const char *name;           // never NULL, not escaped; lives as long as the image
    const char *inlined_symbol; // with MARK_INLINED; else NULL
    const char *signature;      // NULL unless overloads_label_frames() finds that the name needs it
    const char *file;           // NULL when unknown
    uint32_t line;              // of `place` in this frame; 0 when unknown
    Place place;                // the frame's call site, or the current instruction; NO_PLACE when unknown
    Place function;             // the entry of the function that contains the code; NO_PLACE with MARK_GAP
    ContextId context;
    uint8_t marks; // MARK_*. Only a walk over the flow knows MARK_UNCERTAIN, so these functions never set it.
} Frame;

// What to show for the frame.
static inline const char *frame_label(const Frame *frame)
{
    return frame->signature ? frame->signature : frame->name;
}

// The whole stack (Frame, outermost first) of the instruction at `place`, which may be NO_PLACE.
GArray *frames_of_stack(const Image *image, const ContextTree *tree, ContextId context, Place place);

// Appends the frames (Frame) of this one context while it is at `place`: its function, then the functions
// inlined at `place`. The root and stubs have no frames.
void frames_append(GArray *frames, const Image *image, const ContextTree *tree, ContextId context,
                   Place place);

// All that decides what frames_append() gives, but for Frame.context. So it is a key to answers that hold in
// any tree.
typedef struct {
    Place callee, place;
    uint32_t how; // the context's kind, flags and marks
} FramesKey;

FramesKey frames_key(const ContextTree *tree, ContextId context, Place place);

static inline uint32_t frames_key_hash(const FramesKey *key)
{
    return hash_three(key->callee, key->place, key->how);
}

static inline bool frames_key_equal(const FramesKey *a, const FramesKey *b)
{
    return a->callee == b->callee && a->place == b->place && a->how == b->how;
}

// The frame to show for a stack that has none, because it is empty or contains only stubs.
Frame frames_stand_in(const Image *image, const ContextTree *tree, ContextId context);

// MARK_TAIL_CALL, MARK_INTERRUPT or none: how the context's function was entered.
uint8_t frames_entry_marks(const ContextTree *tree, ContextId context);

typedef enum {
    PATTERN_NAMES,      // "main;parse;next"
    PATTERN_CALL_LINES, // "main:12;parse:40;next": each caller with the line of its call, where known
} PatternDetail;

// The unanchored --context pattern for `count` frames, outermost first. The caller frees it.
char *frames_pattern(const Frame *frames, size_t count, PatternDetail detail);

// The marks as words, as in "tail call, uncertain"; empty for none. The caller frees the text.
char *frames_describe_marks(uint8_t marks);
