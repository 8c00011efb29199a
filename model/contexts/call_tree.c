#include "model/contexts/call_tree.h"

#include "model/contexts/call_tree_private.h"
#include "model/session/context_pattern.h"

#include <stdlib.h>
#include <string.h>

CallTree *call_tree_alloc(WeightUnit unit)
{
    CallTree *call_tree = g_new0(CallTree, 1);
    call_tree->unit = unit;
    call_tree->blocks = g_ptr_array_new_with_free_func(g_free);
    call_tree->root = call_tree_alloc_block(call_tree, 1, sizeof(Node));
    return call_tree;
}

void call_tree_free(CallTree *call_tree)
{
    if (!call_tree)
        return;
    g_clear_pointer(&call_tree->unopened, g_hash_table_unref);
    g_ptr_array_unref(call_tree->blocks);
    g_free(call_tree);
}

void *call_tree_alloc_block(CallTree *call_tree, size_t count, size_t size)
{
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(call_tree->blocks, block);
    return block;
}

void call_tree_merge_frame(Node *node, Place function, uint8_t marks)
{
    node->shown.marks |= marks;
    if (function != NO_PLACE && (node->shown.function == NO_PLACE || function < node->shown.function))
        node->shown.function = function;
}

static int by_total(const void *a, const void *b)
{
    const CallTreeNode *one = *(const CallTreeNode *const *)a, *other = *(const CallTreeNode *const *)b;
    if (one->total != other->total)
        return one->total > other->total ? -1 : 1;
    return strcmp(one->name, other->name);
}

static int by_self(const void *a, const void *b)
{
    const CallTreeNode *one = *(const CallTreeNode *const *)a, *other = *(const CallTreeNode *const *)b;
    if (one->self != other->self)
        return one->self > other->self ? -1 : 1;
    return by_total(a, b);
}

static bool is_bottom_up(const CallTree *call_tree)
{
    return call_tree->unopened != NULL;
}

void call_tree_sort_children(const CallTree *call_tree, Node *node)
{
    if (node->child_count > 1)
        qsort(node->children, node->child_count, sizeof(Node *),
              is_bottom_up(call_tree) ? by_self : by_total);
    for (uint32_t i = 0; i < node->child_count; i++)
        node->children[i]->rank = i;
}

const CallTreeNode *call_tree_root(const CallTree *call_tree)
{
    return &call_tree->root->shown;
}

const CallTreeNode *const *call_tree_children(CallTree *call_tree, const CallTreeNode *node, size_t *count)
{
    Node *own = (Node *)node;
    if (is_bottom_up(call_tree))
        call_tree_open_callers(call_tree, own);
    *count = own->child_count;
    return (const CallTreeNode *const *)own->children;
}

const CallTreeNode *call_tree_next(CallTree *call_tree, const CallTreeNode *node, bool descend)
{
    size_t count;
    if (descend && node->has_children)
        return call_tree_children(call_tree, node, &count)[0];

    for (; node->parent; node = node->parent) {
        const Node *parent = (const Node *)node->parent;
        uint32_t following = ((const Node *)node)->rank + 1;
        if (following < parent->child_count)
            return &parent->children[following]->shown;
    }
    return NULL;
}

char *call_tree_pattern(const CallTree *call_tree, const CallTreeNode *node)
{
    uint32_t count = node->depth;
    g_autofree const char **names = g_new(const char *, count);
    for (uint32_t i = 0; i < count; i++, node = node->parent)
        names[is_bottom_up(call_tree) ? i : count - 1 - i] = node->name;

    g_autofree char *pattern = context_pattern_of_names(names, count);
    return g_strconcat(is_bottom_up(call_tree) ? "" : "^", pattern, NULL);
}

WeightUnit call_tree_unit(const CallTree *call_tree)
{
    return call_tree->unit;
}
