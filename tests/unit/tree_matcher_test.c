// Matches the call trees of two selections of one recording.
#include "model/contexts/tree_matcher.h"
#include "model/open/open.h"
#include "tests/support/recorded.h"

#include <string.h>

static CallTree *collect(Session *session, const char *context)
{
    g_autoptr(Selection) selection = selection_new();
    if (context)
        g_ptr_array_add(selection->contexts, g_strdup(context));

    CallTree *tree = call_tree_collect(session, selection, NULL, NULL, NULL);
    g_assert_nonnull(tree);
    return tree;
}

// The patterns (char *) of all nodes, as a set.
static GHashTable *patterns_of(CallTree *tree)
{
    GHashTable *patterns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const CallTreeNode *node = call_tree_next(tree, call_tree_root(tree), true); node;
         node = call_tree_next(tree, node, true))
        g_hash_table_add(patterns, call_tree_pattern(tree, node));
    return patterns;
}

// A node has a match exactly if the other tree has its stack. Returns how many nodes have none.
static size_t assert_matches_by_stack(CallTree *tree, CallTree *other)
{
    g_autoptr(GHashTable) other_patterns = patterns_of(other);
    g_autoptr(TreeMatcher) matcher = tree_matcher_new(other);
    g_assert_true(tree_matcher_find(matcher, call_tree_root(tree)) == call_tree_root(other));

    size_t unmatched = 0;
    for (const CallTreeNode *node = call_tree_next(tree, call_tree_root(tree), true); node;
         node = call_tree_next(tree, node, true)) {
        g_autofree char *pattern = call_tree_pattern(tree, node);
        const CallTreeNode *match = tree_matcher_find(matcher, node);
        g_assert_cmpint(match != NULL, ==, g_hash_table_contains(other_patterns, pattern));
        if (!match) {
            unmatched++;
            continue;
        }

        g_autofree char *match_pattern = call_tree_pattern(other, match);
        g_assert_cmpstr(match_pattern, ==, pattern);

        // A new matcher, which remembers none of the node's ancestors, agrees.
        g_autoptr(TreeMatcher) fresh = tree_matcher_new(other);
        g_assert_true(tree_matcher_find(fresh, node) == match);
    }
    return unmatched;
}

static void test_whole_and_part(void)
{
    g_autoptr(Session) session = recorded_open("static-per-thread", 1);
    g_autoptr(CallTree) whole = collect(session, NULL);
    g_autoptr(CallTree) part = collect(session, "main");
    g_assert_true(call_tree_root(part)->has_children);

    g_assert_cmpuint(assert_matches_by_stack(part, whole), ==, 0);
    g_assert_cmpuint(assert_matches_by_stack(whole, part), >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tree-matcher/whole-and-part", test_whole_and_part);
    return g_test_run();
}
