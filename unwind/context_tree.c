#include "unwind/context_tree.h"

#include "decode/hash.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

ContextTree *context_tree_new(void)
{
    ContextTree *tree = g_new0(ContextTree, 1);
    tree->capacity = FIRST_CAPACITY;
    tree->contexts = g_new0(Context, tree->capacity);
    tree->slots = g_new0(ContextId, 2 * (size_t)tree->capacity);
    tree->slot_mask = 2 * tree->capacity - 1;
    tree->count = 1;
    return tree;
}

void context_tree_free(ContextTree *tree)
{
    if (!tree)
        return;
    g_free(tree->contexts);
    g_free(tree->slots);
    g_free(tree);
}

void context_tree_clear(ContextTree *tree)
{
    memset(tree->slots, 0, ((size_t)tree->slot_mask + 1) * sizeof *tree->slots);
    tree->count = 1;
    tree->is_sealed = false;
}

static bool contexts_equal(const Context *a, const Context *b)
{
    return a->site == b->site && a->callee == b->callee && a->parent == b->parent && a->kind == b->kind &&
           a->flags == b->flags && a->site_length == b->site_length;
}

// The slot that contains the context, or the free slot where the context belongs.
static ContextId *slot_of(const ContextTree *tree, const Context *wanted)
{
    for (uint32_t at = hash_three(wanted->site, wanted->callee, wanted->parent);; at++) {
        ContextId *slot = &tree->slots[at & tree->slot_mask];
        if (*slot == ROOT_CONTEXT || contexts_equal(&tree->contexts[*slot], wanted))
            return slot;
    }
}

static void make_room(ContextTree *tree)
{
    if (tree->count < tree->capacity)
        return;

    g_autofree ContextId *old = tree->slots;
    size_t old_count = (size_t)tree->slot_mask + 1;
    tree->capacity *= 2;
    tree->contexts = g_renew(Context, tree->contexts, tree->capacity);
    tree->slots = g_new0(ContextId, 2 * old_count);
    tree->slot_mask = 2 * tree->capacity - 1;

    for (size_t i = 0; i < old_count; i++)
        if (old[i] != ROOT_CONTEXT)
            *slot_of(tree, &tree->contexts[old[i]]) = old[i];
}

ContextId context_tree_add_unique(ContextTree *tree, const Context *context)
{
    g_assert(!tree->is_sealed);

    Context copy = *context; // `context` may point into the array that make_room() moves
    make_room(tree);
    tree->contexts[tree->count] = copy;
    return tree->count++;
}

ContextId context_tree_intern(ContextTree *tree, const Context *wanted)
{
    ContextId found = *slot_of(tree, wanted);
    if (found != ROOT_CONTEXT)
        return found;

    ContextId added = context_tree_add_unique(tree, wanted);

    *slot_of(tree, &tree->contexts[added]) = added;
    return added;
}

ContextId context_tree_find(const ContextTree *tree, const Context *wanted)
{
    return *slot_of(tree, wanted);
}

void context_tree_seal(ContextTree *tree)
{
    Context *contexts = tree->contexts;
    for (ContextId id = 0; id < tree->count; id++)
        contexts[id].depth = 0;

    // A parent may come after its child, so climb to a context that has its depth, and number the path from
    // there.
    for (ContextId id = 1; id < tree->count; id++) {
        uint32_t unset = 0;
        ContextId known = id;
        for (; known != ROOT_CONTEXT && contexts[known].depth == 0; known = contexts[known].parent)
            unset++;
        for (ContextId at = id; unset > 0; at = contexts[at].parent)
            contexts[at].depth = contexts[known].depth + unset--;
    }
    tree->is_sealed = true;
}

ContextId context_tree_outermost_proven(const ContextTree *tree, ContextId anchor)
{
    g_assert(tree->is_sealed);

    const Context *frame = &tree->contexts[anchor];
    while (frame->kind == FRAME_FOLDED || (frame->flags & CONTEXT_ADOPTIVE && frame->kind != FRAME_UNCALLED))
        frame = &tree->contexts[frame->parent];
    return (ContextId)(frame - tree->contexts);
}

ContextId *context_tree_order(const ContextTree *tree)
{
    g_assert(tree->is_sealed);

    // A counting sort by depth.
    g_autofree uint32_t *first_of_depth = g_new0(uint32_t, (size_t)tree->count + 1);
    for (ContextId id = 0; id < tree->count; id++)
        first_of_depth[tree->contexts[id].depth + 1]++;
    for (uint32_t depth = 1; depth < tree->count; depth++)
        first_of_depth[depth] += first_of_depth[depth - 1];

    ContextId *order = g_new(ContextId, tree->count);
    for (ContextId id = 0; id < tree->count; id++)
        order[first_of_depth[tree->contexts[id].depth]++] = id;
    return order;
}

void context_tree_path(const ContextTree *tree, ContextId context,
                       bool (*is_known)(const void *data, ContextId id), const void *data, GArray *path)
{
    g_array_set_size(path, 0);
    for (ContextId id = context; id != ROOT_CONTEXT && !(is_known && is_known(data, id));
         id = tree->contexts[id].parent)
        g_array_append_val(path, id);
}
