#include "ui/views/contexts/tree_cursor.h"

#include "model/contexts/tree_matcher.h"

// At first a node is open if it has this share of the weight, until this many are open.
#define OPEN_SHARE 0.03
#define MOST_OPEN_AT_FIRST 60
// A fully open bottom-up tree grows with the square of the depth, so one key opens only for this long.
#define OPENING_US 25000

const CallTreeNode *tree_cursor_current(const TreeCursor *tree_cursor)
{
    return tree_cursor->rows->len ? tree_cursor->rows->pdata[tree_cursor->list.cursor] : NULL;
}

bool tree_cursor_is_open(const TreeCursor *tree_cursor, const CallTreeNode *node)
{
    return g_hash_table_contains(tree_cursor->open, node);
}

static void open_node(TreeCursor *tree_cursor, const CallTreeNode *node)
{
    if (node->has_children)
        g_hash_table_add(tree_cursor->open, (void *)node);
}

// Lists the rows afresh, and puts the cursor on `current`, or else on the first row.
static void list_rows(TreeCursor *tree_cursor, const CallTreeNode *current)
{
    g_ptr_array_set_size(tree_cursor->rows, 0);
    const CallTreeNode *node =
        call_tree_next(tree_cursor->call_tree, call_tree_root(tree_cursor->call_tree), true);
    for (; node; node = call_tree_next(tree_cursor->call_tree, node, tree_cursor_is_open(tree_cursor, node)))
        g_ptr_array_add(tree_cursor->rows, (void *)node);

    list_set_count(&tree_cursor->list, tree_cursor->rows->len);
    guint row = 0;
    g_ptr_array_find(tree_cursor->rows, current, &row);
    list_jump(&tree_cursor->list, row);
}

void tree_cursor_reveal(TreeCursor *tree_cursor, const CallTreeNode *node)
{
    for (const CallTreeNode *above = node ? node->parent : NULL; above; above = above->parent)
        open_node(tree_cursor, above);
    list_rows(tree_cursor, node);
}

void tree_cursor_close_others(TreeCursor *tree_cursor)
{
    g_hash_table_remove_all(tree_cursor->open);
    tree_cursor_reveal(tree_cursor, tree_cursor_current(tree_cursor));
}

// Two functions may share a name, as the loader's _start and the program's do.
bool tree_cursor_recurses(const CallTreeNode *node)
{
    return node->depth > 1 && node->function == node->parent->function &&
           strcmp(node->name, node->parent->name) == 0;
}

static bool share_a_binary(const CallTreeNode *a, const CallTreeNode *b)
{
    return place_binary(a->function) == place_binary(b->function);
}

// The loader starts a process, does its work, and then jumps to the program. Without symbols only that jump
// tells it.
static bool is_loader_work(CallTree *call_tree, const CallTreeNode *node)
{
    if (node->depth != 2 || !share_a_binary(node, node->parent))
        return false;

    size_t count;
    const CallTreeNode *const *siblings = call_tree_children(call_tree, node->parent, &count);
    for (size_t i = 0; i < count; i++)
        if (siblings[i]->marks & MARK_TAIL_CALL && !share_a_binary(siblings[i], node))
            return true;
    return false;
}

static uint64_t weight_past_the_loader(CallTree *call_tree)
{
    const CallTreeNode *root = call_tree_root(call_tree);
    uint64_t weight = root->total;
    for (const CallTreeNode *node = root; node; node = call_tree_next(call_tree, node, node->depth < 2))
        if (is_loader_work(call_tree, node))
            weight -= node->total;
    return weight;
}

static void open_heavy_nodes(TreeCursor *tree_cursor)
{
    CallTree *call_tree = tree_cursor->call_tree;
    const CallTreeNode *node = call_tree_root(call_tree);
    double least = OPEN_SHARE * (double)weight_past_the_loader(call_tree);
    while (node && g_hash_table_size(tree_cursor->open) < MOST_OPEN_AT_FIRST) {
        // Recursion stays closed, as it would push all else off the screen. So would the loader, in a short
        // run.
        if ((double)node->total >= least && !tree_cursor_recurses(node) && !is_loader_work(call_tree, node))
            open_node(tree_cursor, node);
        node = call_tree_next(call_tree, node, tree_cursor_is_open(tree_cursor, node));
    }
}

// Opens the nodes that `previous` has open. Returns the node for the cursor, which matches the previous
// cursor's node or its nearest ancestor, or NULL.
static const CallTreeNode *copy_state(TreeCursor *tree_cursor, const TreeCursor *previous)
{
    g_autoptr(TreeMatcher) matcher = tree_matcher_new(tree_cursor->call_tree);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, previous->open);
    for (void *node; g_hash_table_iter_next(&iterator, &node, NULL);) {
        const CallTreeNode *match = tree_matcher_find(matcher, node);
        if (match)
            open_node(tree_cursor, match);
    }

    tree_cursor->list = previous->list;
    const CallTreeNode *current = tree_cursor_current(previous);
    while (current && !tree_matcher_find(matcher, current))
        current = current->parent;
    return current ? tree_matcher_find(matcher, current) : NULL;
}

TreeCursor *tree_cursor_new(CallTree *call_tree, bool is_bottom_up, const TreeCursor *previous)
{
    TreeCursor *tree_cursor = g_new(TreeCursor, 1);
    *tree_cursor = (TreeCursor){
        .call_tree = call_tree,
        .is_bottom_up = is_bottom_up,
        .open = g_hash_table_new(NULL, NULL),
        .rows = g_ptr_array_new(),
    };

    if (!is_bottom_up)
        open_heavy_nodes(tree_cursor);
    tree_cursor_reveal(tree_cursor, previous ? copy_state(tree_cursor, previous) : NULL);
    return tree_cursor;
}

void tree_cursor_free(TreeCursor *tree_cursor)
{
    if (!tree_cursor)
        return;

    g_hash_table_unref(tree_cursor->open);
    g_ptr_array_unref(tree_cursor->rows);
    g_free(tree_cursor);
}

static void open_all(TreeCursor *tree_cursor, const CallTreeNode *top)
{
    const CallTreeNode *node = top;
    gint64 deadline = tree_cursor->is_bottom_up ? g_get_monotonic_time() + OPENING_US : G_MAXINT64;
    do {
        open_node(tree_cursor, node);
        node = call_tree_next(tree_cursor->call_tree, node, true);
    } while (node && node->depth > top->depth && g_get_monotonic_time() < deadline);
}

// Closes the node at the cursor, `top`, and the open rows below it.
static void close_all(TreeCursor *tree_cursor, const CallTreeNode *top)
{
    g_hash_table_remove(tree_cursor->open, top);
    for (size_t row = tree_cursor->list.cursor + 1; row < tree_cursor->rows->len; row++) {
        const CallTreeNode *node = tree_cursor->rows->pdata[row];
        if (node->depth <= top->depth)
            break;
        g_hash_table_remove(tree_cursor->open, node);
    }
}

bool tree_cursor_act(TreeCursor *tree_cursor, Action action)
{
    const CallTreeNode *node = tree_cursor_current(tree_cursor);
    if (!node)
        return false;

    bool is_open = tree_cursor_is_open(tree_cursor, node);
    if (action == ACTION_RIGHT && is_open)
        action = ACTION_DOWN;
    if (list_act(&tree_cursor->list, action))
        return true;

    if (action == ACTION_EXPAND_ALL)
        open_all(tree_cursor, node);
    else if (action == ACTION_COLLAPSE_ALL)
        close_all(tree_cursor, node);
    else if (is_open && (action == ACTION_LEFT || action == ACTION_OPEN))
        g_hash_table_remove(tree_cursor->open, node);
    else if (action == ACTION_RIGHT || action == ACTION_OPEN)
        open_node(tree_cursor, node);
    else if (action == ACTION_LEFT)
        node = node->depth > 1 ? node->parent : node;
    else
        return false;

    list_rows(tree_cursor, node);
    return true;
}

static bool row_matches(void *data, size_t row, const char *text)
{
    const TreeCursor *tree_cursor = data;
    const CallTreeNode *node = tree_cursor->rows->pdata[row];
    return search_matches(node->name, text);
}

// Walks once round the whole tree from the cursor. Forwards, the first match counts; backwards, the last.
static const CallTreeNode *find_node(const TreeCursor *tree_cursor, const char *text, Direction direction)
{
    const CallTreeNode *start = tree_cursor_current(tree_cursor), *node = start, *found = NULL;
    while (node) {
        node = call_tree_next(tree_cursor->call_tree, node, true);
        if (!node)
            node = tree_cursor->rows->pdata[0];
        if (search_matches(node->name, text) && (node != start || !found))
            found = node;
        if (node == start || (found && direction == FORWARDS))
            break;
    }
    return found;
}

bool tree_cursor_search(TreeCursor *tree_cursor, const char *text, Direction direction)
{
    if (tree_cursor->is_bottom_up)
        return list_search(&tree_cursor->list, text, direction, row_matches, tree_cursor);

    const CallTreeNode *found = find_node(tree_cursor, text, direction);
    if (found)
        tree_cursor_reveal(tree_cursor, found);
    return found;
}
