#include "model/contexts/call_tree_nodes.h"

#include "model/session/context_pattern.h"

#include <stdlib.h>
#include <string.h>

Outline *outline_alloc(WeightUnit unit)
{
    Outline *outline = g_new0(Outline, 1);
    outline->unit = unit;
    outline->blocks = g_ptr_array_new_with_free_func(g_free);
    outline->root = outline_alloc_block(outline, 1, sizeof(Node));
    return outline;
}

void outline_free(Outline *outline)
{
    if (!outline)
        return;
    g_clear_pointer(&outline->unopened, g_hash_table_unref);
    g_ptr_array_unref(outline->blocks);
    g_free(outline);
}

void *outline_alloc_block(Outline *outline, size_t count, size_t size)
{
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(outline->blocks, block);
    return block;
}

void outline_merge_frame(Node *node, Place function, uint8_t marks)
{
    node->shown.marks |= marks;
    if (function != NO_PLACE && (node->shown.function == NO_PLACE || function < node->shown.function))
        node->shown.function = function;
}

static int by_total(const void *a, const void *b)
{
    const OutlineNode *one = *(const OutlineNode *const *)a, *other = *(const OutlineNode *const *)b;
    if (one->total != other->total)
        return one->total > other->total ? -1 : 1;
    return strcmp(one->name, other->name);
}

static int by_self(const void *a, const void *b)
{
    const OutlineNode *one = *(const OutlineNode *const *)a, *other = *(const OutlineNode *const *)b;
    if (one->self != other->self)
        return one->self > other->self ? -1 : 1;
    return by_total(a, b);
}

static bool is_bottom_up(const Outline *outline)
{
    return outline->unopened != NULL;
}

void outline_sort_children(const Outline *outline, Node *node)
{
    if (node->child_count > 1)
        qsort(node->children, node->child_count, sizeof(Node *), is_bottom_up(outline) ? by_self : by_total);
    for (uint32_t i = 0; i < node->child_count; i++)
        node->children[i]->rank = i;
}

const OutlineNode *outline_root(const Outline *outline)
{
    return &outline->root->shown;
}

const OutlineNode *const *outline_children(Outline *outline, const OutlineNode *node, size_t *count)
{
    Node *own = (Node *)node;
    if (is_bottom_up(outline))
        outline_open_callers(outline, own);
    *count = own->child_count;
    return (const OutlineNode *const *)own->children;
}

const OutlineNode *outline_next(Outline *outline, const OutlineNode *node, bool descend)
{
    size_t count;
    if (descend && node->has_children)
        return outline_children(outline, node, &count)[0];
    for (; node->parent; node = node->parent) {
        const Node *parent = (const Node *)node->parent;
        uint32_t following = ((const Node *)node)->rank + 1;
        if (following < parent->child_count)
            return &parent->children[following]->shown;
    }
    return NULL;
}

char *outline_pattern(const Outline *outline, const OutlineNode *node)
{
    uint32_t count = node->depth;
    g_autofree const char **names = g_new(const char *, count);
    for (uint32_t i = 0; i < count; i++, node = node->parent)
        names[is_bottom_up(outline) ? i : count - 1 - i] = node->name;

    GString *text = g_string_new(is_bottom_up(outline) ? "" : "^");
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append_c(text, ';');
        context_pattern_append_name(text, names[i]);
    }
    return g_string_free(text, false);
}

const char *outline_unit_name(const Outline *outline)
{
    static const char *const names[] = {[WEIGHT_INSTRUCTIONS] = "instructions",
                                        [WEIGHT_SAMPLED_INSTRUCTIONS] = "sampled instructions",
                                        [WEIGHT_SAMPLES] = "samples"};
    return names[outline->unit];
}
