#include "ui/views/contexts/tree_cursor.h"

// At first a node is open if it has this share of the weight, until this many are open.
#define OPEN_SHARE 0.03
#define MOST_OPEN_AT_FIRST 60
// A bottom-up tree in full grows with the square of the depth, so opening all of it goes in steps.
#define OPENING_US 25000

struct Twins {
    Outline *other;
    GHashTable *found; // node -> its twin, or NULL
};

Twins *twins_new(Outline *other)
{
    Twins *twins = g_new(Twins, 1);
    *twins = (Twins){other, g_hash_table_new(NULL, NULL)};
    return twins;
}

void twins_free(Twins *twins)
{
    if (!twins)
        return;
    g_hash_table_unref(twins->found);
    g_free(twins);
}

static const OutlineNode *child_named(Outline *outline, const OutlineNode *parent, const char *name)
{
    size_t count;
    const OutlineNode *const *children = outline_children(outline, parent, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(children[i]->name, name) == 0)
            return children[i];
    return NULL;
}

const OutlineNode *twins_find(Twins *twins, const OutlineNode *node)
{
    g_autoptr(GPtrArray) way = g_ptr_array_new();
    for (; node->parent && !g_hash_table_contains(twins->found, node); node = node->parent)
        g_ptr_array_add(way, (void *)node);
    const OutlineNode *twin =
        node->parent ? g_hash_table_lookup(twins->found, node) : outline_root(twins->other);
    for (guint i = way->len; i-- > 0;) {
        node = way->pdata[i];
        twin = twin ? child_named(twins->other, twin, node->name) : NULL;
        g_hash_table_insert(twins->found, (void *)node, (void *)twin);
    }
    return twin;
}

const OutlineNode *browser_current(const Browser *browser)
{
    return browser->rows->len ? browser->rows->pdata[browser->list.cursor] : NULL;
}

bool browser_is_open(const Browser *browser, const OutlineNode *node)
{
    return g_hash_table_contains(browser->open, node);
}

static void open_node(Browser *browser, const OutlineNode *node)
{
    if (node->has_children)
        g_hash_table_add(browser->open, (void *)node);
}

static void list_rows(Browser *browser, const OutlineNode *current)
{
    g_ptr_array_set_size(browser->rows, 0);
    const OutlineNode *node = outline_next(browser->outline, outline_root(browser->outline), true);
    for (; node; node = outline_next(browser->outline, node, browser_is_open(browser, node)))
        g_ptr_array_add(browser->rows, (void *)node);
    list_set_count(&browser->list, browser->rows->len);
    guint row = 0;
    g_ptr_array_find(browser->rows, current, &row);
    list_jump(&browser->list, row);
}

void browser_reveal(Browser *browser, const OutlineNode *node)
{
    for (const OutlineNode *above = node ? node->parent : NULL; above; above = above->parent)
        open_node(browser, above);
    list_rows(browser, node);
}

static void open_heavy_nodes(Browser *browser)
{
    const OutlineNode *node = outline_root(browser->outline);
    double least = OPEN_SHARE * (double)node->total;
    while (node && g_hash_table_size(browser->open) < MOST_OPEN_AT_FIRST) {
        // Recursion stays closed, as it would push all else off the screen.
        bool recurses = node->depth > 1 && strcmp(node->name, node->parent->name) == 0;
        if ((double)node->total >= least && !recurses)
            open_node(browser, node);
        node = outline_next(browser->outline, node, browser_is_open(browser, node));
    }
}

// Returns the node for the cursor, or NULL.
static const OutlineNode *imitate(Browser *browser, const Browser *previous)
{
    g_autoptr(Twins) twins = twins_new(browser->outline);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, previous->open);
    for (void *node; g_hash_table_iter_next(&iterator, &node, NULL);) {
        const OutlineNode *twin = twins_find(twins, node);
        if (twin)
            open_node(browser, twin);
    }
    browser->list = previous->list;
    const OutlineNode *current = browser_current(previous);
    while (current && !twins_find(twins, current))
        current = current->parent;
    return current ? twins_find(twins, current) : NULL;
}

Browser *browser_new(Outline *outline, bool is_bottom_up, const Browser *previous)
{
    Browser *browser = g_new(Browser, 1);
    *browser = (Browser){outline, is_bottom_up, g_hash_table_new(NULL, NULL), g_ptr_array_new(), {0}};
    if (!is_bottom_up)
        open_heavy_nodes(browser);
    browser_reveal(browser, previous ? imitate(browser, previous) : NULL);
    return browser;
}

void browser_free(Browser *browser)
{
    if (!browser)
        return;
    g_hash_table_unref(browser->open);
    g_ptr_array_unref(browser->rows);
    g_free(browser);
}

static void open_all(Browser *browser, const OutlineNode *top)
{
    const OutlineNode *node = top;
    gint64 deadline = browser->is_bottom_up ? g_get_monotonic_time() + OPENING_US : G_MAXINT64;
    do {

        open_node(browser, node);
        node = outline_next(browser->outline, node, true);
    } while (node && node->depth > top->depth && g_get_monotonic_time() < deadline);
}

// Closes the rows in sight below the cursor, and the cursor's own.
static void close_all(Browser *browser, const OutlineNode *top)
{
    g_hash_table_remove(browser->open, top);
    for (size_t row = browser->list.cursor + 1; row < browser->rows->len; row++) {
        const OutlineNode *node = browser->rows->pdata[row];
        if (node->depth <= top->depth)
            break;
        g_hash_table_remove(browser->open, node);
    }
}

bool browser_act(Browser *browser, Action action)
{
    const OutlineNode *node = browser_current(browser);
    if (!node)
        return false;
    bool is_open = browser_is_open(browser, node);
    if (action == ACTION_RIGHT && is_open)
        action = ACTION_DOWN;
    if (list_act(&browser->list, action))
        return true;
    if (action == ACTION_EXPAND_ALL)
        open_all(browser, node);
    else if (action == ACTION_COLLAPSE_ALL)
        close_all(browser, node);
    else if (is_open && (action == ACTION_LEFT || action == ACTION_OPEN))
        g_hash_table_remove(browser->open, node);
    else if (action == ACTION_RIGHT || action == ACTION_OPEN)
        open_node(browser, node);
    else if (action == ACTION_LEFT)
        node = node->depth > 1 ? node->parent : node;
    else
        return false;
    list_rows(browser, node);
    return true;
}

static bool row_matches(void *data, size_t row, const char *text)
{
    const Browser *browser = data;
    const OutlineNode *node = browser->rows->pdata[row];
    return search_matches(node->name, text);
}

// Goes round once from the cursor. Backwards, the match before the cursor is the last one on that way.
static const OutlineNode *find_node(const Browser *browser, const char *text, Direction direction)
{
    const OutlineNode *start = browser_current(browser), *node = start, *found = NULL;
    while (node) {
        node = outline_next(browser->outline, node, true);
        if (!node)
            node = browser->rows->pdata[0];
        if (search_matches(node->name, text) && (node != start || !found))
            found = node;
        if (node == start || (found && direction == FORWARDS))
            break;
    }
    return found;
}

bool browser_search(Browser *browser, const char *text, Direction direction)
{
    if (browser->is_bottom_up)
        return list_search(&browser->list, text, direction, row_matches, browser);
    const OutlineNode *found = find_node(browser, text, direction);
    if (found)
        browser_reveal(browser, found);
    return found;
}
