#include "ui/views/contexts/state.h"

#include "model/session/context_pattern.h"

const CallTreeSource *contexts_shown(const Contexts *view)
{
    return view->shows_only_selected && view->selected.call_trees ? &view->selected : &view->whole;
}

const CallTreeNode *contexts_selected_part(const Contexts *view, const CallTreeNode *node)
{
    TreeMatcher *shares = view->layout == LAYOUT_BOTTOM_UP ? view->bottom_up_shares : view->top_down_shares;
    return shares ? tree_matcher_find(shares, node) : NULL;
}

const char *contexts_mark_of(const Contexts *view, const CallTreeNode *node)
{
    const GPtrArray *patterns = shell_selection(view->shell)->contexts;
    g_autofree char *name_pattern = context_pattern_of_names(&node->name, 1);
    g_autofree char *stack_pattern = NULL;

    for (guint i = 0; i < patterns->len; i++) {
        const char *pattern = patterns->pdata[i];
        if (view->layout != LAYOUT_BOTTOM_UP && strcmp(pattern, name_pattern) == 0)
            return pattern;

        // A pattern this short cannot be the node's stack, which saves spelling out deep stacks in every row.
        if (strlen(pattern) < node->depth)
            continue;
        if (!stack_pattern)
            stack_pattern = call_tree_pattern(contexts_tree_cursor(view)->call_tree, node);
        if (strcmp(pattern, stack_pattern) == 0)
            return pattern;
    }
    return NULL;
}

bool contexts_is_marked(const Contexts *view, const CallTreeNode *node)
{
    return contexts_mark_of(view, node) != NULL;
}
