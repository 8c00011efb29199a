// Turns a top-down outline over, one level at a time: in full it would grow with the square of the depth.
#include "model/contexts/call_tree_nodes.h"

// One top-down node that a bottom-up node stands for.
typedef struct {
    const CallTreeNode *callee; // whose weights count
    const CallTreeNode *caller; // the callee or one of its ancestors: the next frame to be shown
    uint32_t first, end;        // the callee and all below it, as numbers of a depth-first walk
} Occurrence;

typedef struct {
    Node *node;
    GArray *occurrences;  // Occurrence: those with a further caller
    uint32_t counted_end; // what lies before it is in the total already, so recursion counts once
} Group;

// In the order of a depth-first walk.
static GArray *list_occurrences(const CallTree *top_down)
{
    CallTree *walked = (CallTree *)top_down; // walking changes only bottom-up outlines
    GArray *all = g_array_new(false, false, sizeof(Occurrence));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(uint32_t));
    for (const CallTreeNode *node = call_tree_root(walked); (node = call_tree_next(walked, node, true));) {
        for (; open->len >= node->depth; g_array_set_size(open, open->len - 1))
            g_array_index(all, Occurrence, g_array_index(open, uint32_t, open->len - 1)).end = all->len;
        Occurrence occurrence = {node, node, all->len, UINT32_MAX};
        g_array_append_val(open, all->len);
        g_array_append_val(all, occurrence);
    }
    return all;
}

CallTree *call_tree_invert(const CallTree *top_down)
{
    CallTree *call_tree = call_tree_alloc(top_down->unit);
    call_tree->root->shown = top_down->root->shown;
    call_tree->unopened = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_hash_table_insert(call_tree->unopened, call_tree->root, list_occurrences(top_down));
    return call_tree;
}

static Group *add_group(CallTree *call_tree, const Node *parent, const char *name)
{
    Group *group = g_new0(Group, 1);
    group->node = call_tree_alloc_block(call_tree, 1, sizeof(Node));
    group->node->shown =
        (CallTreeNode){.name = name, .parent = &parent->shown, .depth = parent->shown.depth + 1};
    group->occurrences = g_array_new(false, false, sizeof(Occurrence));
    g_hash_table_insert(call_tree->unopened, group->node, group->occurrences);
    return group;
}

static void add_occurrence(Group *group, Occurrence occurrence)
{
    CallTreeNode *shown = &group->node->shown;
    call_tree_merge_frame(group->node, occurrence.caller->function, occurrence.caller->marks);
    shown->self += occurrence.callee->self;
    if (occurrence.first >= group->counted_end) {
        shown->total += occurrence.callee->total;
        group->counted_end = occurrence.end;
    }
    if (occurrence.caller->depth > 1) {
        occurrence.caller = occurrence.caller->parent;
        g_array_append_val(group->occurrences, occurrence);
        shown->has_children = true;
    }
}

void call_tree_open_callers(CallTree *call_tree, Node *node)
{
    const GArray *occurrences = g_hash_table_lookup(call_tree->unopened, node);
    if (!occurrences)
        return;
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free); // by interned name
    GPtrArray *children = g_ptr_array_new();
    for (guint i = 0; i < occurrences->len; i++) {
        Occurrence occurrence = g_array_index(occurrences, Occurrence, i);
        Group *group = g_hash_table_lookup(groups, occurrence.caller->name);
        if (!group) {
            group = add_group(call_tree, node, occurrence.caller->name);
            g_hash_table_insert(groups, (char *)occurrence.caller->name, group);
            g_ptr_array_add(children, group->node);
        }
        add_occurrence(group, occurrence);
    }
    g_hash_table_remove(call_tree->unopened, node);
    node->child_count = children->len;
    node->children = (Node **)g_ptr_array_free(children, false);
    g_ptr_array_add(call_tree->blocks, node->children);
    call_tree_sort_children(call_tree, node);
}
