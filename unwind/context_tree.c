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

static uint32_t hash_of(const Context *context)
{
    return hash_three(context->site, context->callee, context->parent);
}

// An id needs only the bits of slot_mask. A slot keeps part of the hash in the bits above, which saves
// loading most contexts that differ.
static uint32_t slot_value(const ContextTree *tree, ContextId id, uint32_t hash)
{
    return (hash & ~tree->slot_mask) | id;
}

// The context equal to `wanted`, or ROOT_CONTEXT.
static ContextId find(const ContextTree *tree, const Context *wanted, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint32_t slot = tree->slots[at & tree->slot_mask];
        ContextId id = slot & tree->slot_mask;
        if (id == ROOT_CONTEXT ||
            (slot == slot_value(tree, id, hash) && contexts_equal(&tree->contexts[id], wanted)))
            return id;
    }
}

static void insert(ContextTree *tree, ContextId id, uint32_t hash)
{
    uint32_t at = hash;
    while (tree->slots[at & tree->slot_mask] != ROOT_CONTEXT)
        at++;
    tree->slots[at & tree->slot_mask] = slot_value(tree, id, hash);
}

static void make_room(ContextTree *tree)
{
    if (tree->count < tree->capacity)
        return;

    // Going by id reads the contexts in order, which is much quicker than going by slot.
    g_autofree bool *is_in_table = g_new0(bool, tree->count);
    for (size_t i = 0; i <= tree->slot_mask; i++)
        is_in_table[tree->slots[i] & tree->slot_mask] = true;

    tree->capacity *= 2;
    tree->contexts = g_renew(Context, tree->contexts, tree->capacity);
    g_free(tree->slots);
    tree->slots = g_new0(ContextId, 2 * (size_t)tree->capacity);
    tree->slot_mask = 2 * tree->capacity - 1;

    for (ContextId id = 1; id < tree->count; id++)
        if (is_in_table[id])
            insert(tree, id, hash_of(&tree->contexts[id]));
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
    uint32_t hash = hash_of(wanted);
    ContextId found = find(tree, wanted, hash);
    if (found != ROOT_CONTEXT)
        return found;

    ContextId added = context_tree_add_unique(tree, wanted);
    insert(tree, added, hash);
    return added;
}

ContextId context_tree_find(const ContextTree *tree, const Context *wanted)
{
    return find(tree, wanted, hash_of(wanted));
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
