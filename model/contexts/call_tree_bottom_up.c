// Inverts a top-down tree one level at a time, since the whole result would grow with the square of the
// depth.
#include "model/contexts/call_tree.h"

#include "model/contexts/call_tree_private.h"

// One top-down node, which is a whole stack, on its way down the bottom-up tree.
typedef struct {
    const CallTreeNode *callee; // the node itself, whose weights count
    const CallTreeNode *caller; // the callee or one of its ancestors: the next frame to be shown
    uint32_t first, end;        // the callee's subtree, as numbers of a depth-first walk
} InvertedStack;

// The stacks whose next frames have the same name, and the bottom-up node that merges them.
typedef struct {
    Node *node;
    GArray *stacks;       // InvertedStack: those that have a further caller
    uint32_t counted_end; // stacks before this number are in the total already, so recursion counts once
} CallerGroup;

// Every stack (InvertedStack) of the tree, in the order of a depth-first walk.
static GArray *list_stacks(const CallTree *top_down)
{
    CallTree *walked = (CallTree *)top_down; // walking changes only bottom-up trees
    GArray *all = g_array_new(false, false, sizeof(InvertedStack));
    g_autoptr(GArray) open =
        g_array_new(false, false, sizeof(uint32_t)); // the numbers of the node's ancestors
    for (const CallTreeNode *node = call_tree_next(walked, call_tree_root(walked), true); node;
         node = call_tree_next(walked, node, true)) {
        for (; open->len >= node->depth; g_array_set_size(open, open->len - 1))
            g_array_index(all, InvertedStack, g_array_index(open, uint32_t, open->len - 1)).end = all->len;

        InvertedStack stack = {.callee = node, .caller = node, .first = all->len, .end = UINT32_MAX};
        g_array_append_val(open, all->len);
        g_array_append_val(all, stack);
    }
    return all;
}

CallTree *call_tree_invert(const CallTree *top_down)
{
    CallTree *call_tree = call_tree_alloc(top_down->unit);
    call_tree->root->shown = top_down->root->shown;
    call_tree->unopened = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_hash_table_insert(call_tree->unopened, call_tree->root, list_stacks(top_down));
    return call_tree;
}

static CallerGroup *add_group(CallTree *call_tree, const Node *parent, const CallTreeNode *caller)
{
    CallerGroup *group = g_new0(CallerGroup, 1);
    group->node = call_tree_alloc_block(call_tree, 1, sizeof(Node));
    group->node->shown = (CallTreeNode){.name = caller->name,
                                        .plain_name = caller->plain_name,
                                        .parent = &parent->shown,
                                        .depth = parent->shown.depth + 1};
    group->stacks = g_array_new(false, false, sizeof(InvertedStack));
    g_hash_table_insert(call_tree->unopened, group->node, group->stacks);
    return group;
}

static void add_stack(CallerGroup *group, InvertedStack stack)
{
    CallTreeNode *shown = &group->node->shown;
    call_tree_merge_frame(group->node, stack.caller->function, stack.caller->marks);
    shown->self += stack.callee->self;
    if (stack.first >= group->counted_end) {
        shown->total += stack.callee->total;
        group->counted_end = stack.end;
    }

    if (stack.caller->depth > 1) {
        stack.caller = stack.caller->parent;
        g_array_append_val(group->stacks, stack);
        shown->has_children = true;
    }
}

void call_tree_open_callers(CallTree *call_tree, Node *node)
{
    const GArray *stacks = g_hash_table_lookup(call_tree->unopened, node);
    if (!stacks)
        return;

    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free); // by interned name
    GPtrArray *children = g_ptr_array_new();
    for (guint i = 0; i < stacks->len; i++) {
        InvertedStack stack = g_array_index(stacks, InvertedStack, i);
        CallerGroup *group = g_hash_table_lookup(groups, stack.caller->name);
        if (!group) {
            group = add_group(call_tree, node, stack.caller);
            g_hash_table_insert(groups, (char *)stack.caller->name, group);
            g_ptr_array_add(children, group->node);
        }
        add_stack(group, stack);
    }
    g_hash_table_remove(call_tree->unopened, node);

    node->child_count = children->len;
    node->children = (Node **)g_ptr_array_free(children, false);
    g_ptr_array_add(call_tree->blocks, node->children);
    call_tree_sort_children(call_tree, node);
}
