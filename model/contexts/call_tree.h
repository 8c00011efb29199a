// A tally merged by names into a tree, inlined frames included. One thread at a time may use an outline.
// Trees can be very deep: walk them with loops.
#pragma once

#include "model/contexts/context_counts.h"
#include "model/stacks/frames.h"

typedef struct OutlineNode OutlineNode;

// In a top-down outline a node is a whole stack, and its children are its callees. In a bottom-up one the
// root's children are all functions, each node's children are its callers, and the weights are those of the
// function at the top when called that way. In both, `total` is the weight that the node's pattern selects.
struct OutlineNode {
    const char *name;          // not escaped; NULL for the root
    const OutlineNode *parent; // NULL for the root
    uint64_t self, total;
    Place function; // as in Frame; where several functions share the name, the lowest
    uint32_t depth; // 0 for the root
    uint8_t marks;  // MARK_*: those of any of the frames that it merges
    bool has_children;
};

typedef struct Outline Outline;

// The top-down outline of a selection. The session must outlive it. What was lost is added to `notes`, which
// may be NULL. An empty outline is no error.
Outline *outline_collect(Session *session, const Selection *selection, Notes *notes, Progress *progress,
                         GError **error);
// The same from a tally that was collected `with_debug_info`, which need not outlive it.
Outline *outline_new(const Tally *tally, const Image *image);
// The bottom-up outline of a top-down one, which must outlive it. Nodes are made as they are asked for.
Outline *outline_invert(const Outline *top_down);
void outline_free(Outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

// Nodes live as long as the outline.
const OutlineNode *outline_root(const Outline *outline);
// Heaviest first: by total, or bottom-up by self and then total. Ties are in order of name.
const OutlineNode *const *outline_children(Outline *outline, const OutlineNode *node, size_t *count);
// The node after this one in a depth-first walk, or NULL. Its children are left out unless `descend`.
const OutlineNode *outline_next(Outline *outline, const OutlineNode *node, bool descend);

// The --context pattern that selects a node other than the root. The caller frees it.
char *outline_pattern(const Outline *outline, const OutlineNode *node);

// "instructions", "sampled instructions" or "samples".
const char *outline_unit_name(const Outline *outline);
