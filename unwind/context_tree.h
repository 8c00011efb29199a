// The calling context tree. A context is one frame with all its callers: (parent, call site, callee). Names,
// inlined frames and recursion compression are applied on output. The PT and LBR unwinders both fill such
// trees.
#pragma once

#include "decode/place.h"

#include <glib.h>
#include <stdbool.h>

typedef uint32_t ContextId;

#define ROOT_CONTEXT 0 // the empty stack: it is no frame, and its own parent

typedef enum {
    FRAME_CALL,
    FRAME_TAIL_CALL, // the parent jumped here and has left the real stack
    FRAME_UNCALLED,  // its caller is not known, so it has no site
    FRAME_SYSTEM_CALL,
    FRAME_INTERRUPT, // a signal or interrupt handler; the site is the instruction that had to wait
    FRAME_GAP,       // stands for unknown frames and has no callee. Its name is "[gap]".
    FRAME_FOLDED,    // stands for the middle of a chain of tail calls. Its name is "[tail calls]".
    FRAME_OMITTED,   // stands for frames that were left out to save memory. Its name is "[folded]".
} FrameKind;

enum {
    CONTEXT_STUB = 1,         // a PLT stub or thunk: show no frame, and give its weight to the parent
    CONTEXT_RESOLVER = 2,     // the dynamic linker's resolver, which gives way to the function that it finds
    CONTEXT_INDIRECT = 4,     // a tail call through a pointer
    CONTEXT_RETURNED = 8,     // a signal handler's return trampoline
    CONTEXT_ADOPTIVE = 16,    // its call was not traced, so it gets its true parent only when it returns
    CONTEXT_DISPATCHED = 32,  // a FRAME_FOLDED that stands for the earlier handlers of a threaded interpreter
    CONTEXT_INHERITED = 64,   // the call began in the process that forked this one
    CONTEXT_SIDE_ENTRY = 128, // generated code that was entered past its first instruction
};

typedef struct {
    Place site;   // the instruction in the parent that led here, or NO_PLACE
    Place callee; // the entry of the frame's function; image_function_name() names it
    ContextId parent;
    uint32_t depth;      // 1 for an outermost frame. Valid once the tree is sealed.
    uint8_t kind;        // FrameKind
    uint8_t flags;       // CONTEXT_*
    uint8_t site_length; // control comes back at site + site_length
    bool is_merged;      // `site` stands for several call sites; see merged_sites.h
} Context;

// The instruction in the parent that led to the context, as far as it may be shown; else NO_PLACE.
static inline Place context_known_site(const Context *context)
{
    return context->is_merged ? NO_PLACE : context->site;
}

typedef struct ContextLinks ContextLinks;
typedef struct ContextSlot ContextSlot;

// Callers are sometimes found late. So a parent may have a higher id than its child, and two contexts may
// stand for the same stack. Stacks can be very deep: walk them with loops, not recursion.
typedef struct {
    Context *contexts; // by ContextId
    uint32_t count;
    bool is_sealed;

    uint32_t capacity;
    ContextLinks *links; // by ContextId
    ContextSlot *slots;  // an open-addressed hash table of the children that do not fit their parent's list
    uint32_t slot_mask, used_slots;
} ContextTree;

ContextTree *context_tree_new(void);
void context_tree_free(ContextTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextTree, context_tree_free)

// Leaves only the root, in a tree that is not sealed.
void context_tree_clear(ContextTree *tree);

// The context equal to `wanted`, which is added if it is new. Adding may move `contexts`.
ContextId context_tree_intern(ContextTree *tree, const Context *wanted);
// The context equal to `wanted`, or ROOT_CONTEXT when there is none.
ContextId context_tree_find(const ContextTree *tree, const Context *wanted);
// Adds a context that no search finds, so its parent and site may still be changed.
ContextId context_tree_add_unique(ContextTree *tree, const Context *context);

// Sets the depths. From then on no context may be added, and any thread may read the tree.
void context_tree_seal(ContextTree *tree);

// The outermost frame that is known to be on the stack, given that `anchor` is. A frame that was found after
// a gap proves its caller when it returns, so this is final only in a sealed tree.
ContextId context_tree_outermost_proven(const ContextTree *tree, ContextId anchor);

// The ids of a sealed tree, every parent before its children. The caller frees them.
ContextId *context_tree_order(const ContextTree *tree);

// Replaces `path` (ContextId) with `context` and its callers, innermost first, up to the first one that
// `is_known` accepts or the root, neither of which is included. To fill in a value per context from its
// parent's, take the path from its end. `is_known` may be NULL, for the whole stack.
void context_tree_path(const ContextTree *tree, ContextId context,
                       bool (*is_known)(const void *data, ContextId id), const void *data, GArray *path);
