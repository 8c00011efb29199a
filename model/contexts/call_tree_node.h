// A node of a call tree, as its readers see it.
#pragma once

#include "model/stacks/frames.h"

typedef struct CallTree CallTree;
typedef struct CallTreeNode CallTreeNode;

// In a top-down tree, a node is a whole stack, and its children are its callees. In a bottom-up tree, the
// root's children are all functions, a node's children are its callers, and the weights are those of the
// function at the top when it was called that way. In both, `total` is the weight that the node's pattern
// selects.
struct CallTreeNode {
    const char *name; // not escaped; NULL for the root. An overload that is split off has its parameters.
    const char *plain_name;     // the same, never with parameters
    const CallTreeNode *parent; // NULL for the root
    uint64_t self, total;
    Place function; // as in Frame; where several functions share the name, the lowest
    uint32_t depth; // 0 for the root
    uint8_t marks;  // MARK_*: those of any of the frames that the node merges
    bool has_children;
};
