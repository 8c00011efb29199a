#include "unwind/context_tree.h"

#include "decode/hash.h"
#include "decode/pages.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 16,
    FIRST_SLOTS = 4,
    MAX_LISTED_CHILDREN = 4,
};

// Most contexts have few children, which lie near them in memory. A short list then finds a child without the
// cache miss that a large hash table costs. ROOT_CONTEXT ends the list.
struct ContextLinks {
    ContextId first_child, next_sibling;
};

struct ContextSlot {
    ContextId id;  // ROOT_CONTEXT if the slot is free
    uint32_t hash; // saves loading the contexts that differ
};

ContextTree *context_tree_new(void)
{
    ContextTree *tree = g_new(ContextTree, 1);
    *tree = (ContextTree){
        .contexts = g_new0(Context, FIRST_CAPACITY),
        .count = 1,
        .capacity = FIRST_CAPACITY,
        .links = g_new0(ContextLinks, FIRST_CAPACITY),
        .slots = g_new0(ContextSlot, FIRST_SLOTS),
        .slot_mask = FIRST_SLOTS - 1,
    };
    return tree;
}

void context_tree_free(ContextTree *tree)
{
    if (!tree)
        return;
    g_free(tree->contexts);
    g_free(tree->links);
    g_free(tree->slots);
    g_free(tree);
}

void context_tree_clear(ContextTree *tree)
{
    memset(tree->slots, 0, ((size_t)tree->slot_mask + 1) * sizeof *tree->slots);
    tree->used_slots = 0;
    tree->links[ROOT_CONTEXT] = (ContextLinks){0};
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

// The context equal to `wanted`, or ROOT_CONTEXT. Then `*fits_list` tells where it would go.
static inline ContextId find(const ContextTree *tree, const Context *wanted, bool *fits_list)
{
    unsigned listed = 0;
    for (ContextId id = tree->links[wanted->parent].first_child; id != ROOT_CONTEXT;
         id = tree->links[id].next_sibling, listed++)
        if (contexts_equal(&tree->contexts[id], wanted))
            return id;

    *fits_list = listed < MAX_LISTED_CHILDREN;
    if (*fits_list)
        return ROOT_CONTEXT;

    uint32_t hash = hash_of(wanted);
    for (uint32_t at = hash;; at++) {
        ContextSlot slot = tree->slots[at & tree->slot_mask];
        if (slot.id == ROOT_CONTEXT ||
            (slot.hash == hash && contexts_equal(&tree->contexts[slot.id], wanted)))
            return slot.id;
    }
}

static void fill_slot(ContextTree *tree, ContextSlot slot)
{
    uint32_t at = slot.hash;
    while (tree->slots[at & tree->slot_mask].id != ROOT_CONTEXT)
        at++;
    tree->slots[at & tree->slot_mask] = slot;
}

static void add_to_table(ContextTree *tree, ContextId id)
{
    if (++tree->used_slots > tree->slot_mask / 2) {
        g_autofree ContextSlot *old = tree->slots;
        size_t old_count = (size_t)tree->slot_mask + 1;
        tree->slots = pages_populate(g_new0(ContextSlot, 2 * old_count));
        tree->slot_mask = 2 * tree->slot_mask + 1;
        for (size_t i = 0; i < old_count; i++)
            if (old[i].id != ROOT_CONTEXT)
                fill_slot(tree, old[i]);
    }
    fill_slot(tree, (ContextSlot){.id = id, .hash = hash_of(&tree->contexts[id])});
}

ContextId context_tree_add_unique(ContextTree *tree, const Context *context)
{
    g_assert(!tree->is_sealed);

    Context copy = *context; // `context` may point into the array that is about to move
    if (tree->count == tree->capacity) {
        tree->capacity *= 2;
        tree->contexts = pages_prefer_huge(g_renew(Context, tree->contexts, tree->capacity));
        tree->links = pages_prefer_huge(g_renew(ContextLinks, tree->links, tree->capacity));
    }

    tree->contexts[tree->count] = copy;
    tree->links[tree->count] = (ContextLinks){0};
    return tree->count++;
}

ContextId context_tree_intern(ContextTree *tree, const Context *wanted)
{
    g_assert(wanted->parent < tree->count);

    bool fits_list;
    ContextId id = find(tree, wanted, &fits_list);
    if (id != ROOT_CONTEXT)
        return id;

    id = context_tree_add_unique(tree, wanted);
    if (fits_list) {
        ContextLinks *parent = &tree->links[tree->contexts[id].parent];
        tree->links[id].next_sibling = parent->first_child;
        parent->first_child = id;
    } else {
        add_to_table(tree, id);
    }
    return id;
}

ContextId context_tree_find(const ContextTree *tree, const Context *wanted)
{
    g_assert(wanted->parent < tree->count);

    bool fits_list;
    return find(tree, wanted, &fits_list);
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
