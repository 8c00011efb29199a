#include "model/contexts/tree_matcher.h"

#include <string.h>

struct TreeMatcher {
    CallTree *other;
    GHashTable *matches; // const CallTreeNode * -> the matching node of `other`, or NULL
};

TreeMatcher *tree_matcher_new(CallTree *other)
{
    TreeMatcher *matcher = g_new(TreeMatcher, 1);
    *matcher = (TreeMatcher){.other = other, .matches = g_hash_table_new(NULL, NULL)};
    return matcher;
}

void tree_matcher_free(TreeMatcher *matcher)
{
    if (!matcher)
        return;

    g_hash_table_unref(matcher->matches);
    g_free(matcher);
}

static const CallTreeNode *child_named(CallTree *call_tree, const CallTreeNode *parent, const char *name)
{
    size_t count;
    const CallTreeNode *const *children = call_tree_children(call_tree, parent, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(children[i]->name, name) == 0)
            return children[i];
    return NULL;
}

const CallTreeNode *tree_matcher_find(TreeMatcher *matcher, const CallTreeNode *node)
{
    // Climb to the root, or to a node whose match is known.
    g_autoptr(GPtrArray) path = g_ptr_array_new(); // const CallTreeNode *, innermost first
    for (; node->parent && !g_hash_table_contains(matcher->matches, node); node = node->parent)
        g_ptr_array_add(path, (void *)node);

    // Then descend the same path in the other tree.
    const CallTreeNode *match =
        node->parent ? g_hash_table_lookup(matcher->matches, node) : call_tree_root(matcher->other);
    for (guint i = path->len; i-- > 0;) {
        node = path->pdata[i];
        if (match)
            match = child_named(matcher->other, match, node->name);
        g_hash_table_insert(matcher->matches, (void *)node, (void *)match);
    }
    return match;
}
