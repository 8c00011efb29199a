#include "ui/views/contexts/flame.h"

#include "ui/views/contexts/changes.h"

#include <math.h>

static const FlameBox *box_at(const Flame *flame, guint index)
{
    return &g_array_index(flame->boxes, FlameBox, index);
}

static void add_children(Flame *flame, CallTree *call_tree, FlameBox parent)
{
    size_t count;
    const CallTreeNode *const *children = call_tree_children(call_tree, parent.node, &count);
    double scale = parent.width / (double)MAX(parent.node->total, 1);
    uint64_t weight = 0;
    int x = 0;

    // Children come heaviest first, so once one gets no cell, the rest are too narrow as well.
    for (size_t i = 0; i < count; i++) {
        weight += children[i]->total;
        int end = MIN((int)lround((double)weight * scale), parent.width);
        if (end <= x)
            break;
        FlameBox box = {.node = children[i], .x = parent.x + x, .width = end - x};
        g_array_append_val(flame->boxes, box);
        x = end;
    }
}

// Makes the boxes of the rows from the top one down to `end_depth`. The zoomed node and its callers span the
// whole width.
static void lay_out(Flame *flame, CallTree *call_tree, uint32_t end_depth)
{
    const CallTreeNode *zoomed = flame->zoomed ? flame->zoomed : call_tree_root(call_tree);
    g_array_set_size(flame->boxes, 0);
    for (const CallTreeNode *node = zoomed; node == zoomed || (node && node->depth >= flame->top_depth);
         node = node->parent)
        g_array_prepend_vals(flame->boxes, &(FlameBox){.node = node, .width = flame->area.width}, 1);

    // Breadth first from the zoomed node: the array grows while it is walked.
    for (guint i = flame->boxes->len - 1; i < flame->boxes->len; i++)
        if (box_at(flame, i)->node->depth < end_depth)
            add_children(flame, call_tree, *box_at(flame, i));
}

static bool find_box(const Flame *flame, const CallTreeNode *node, guint *index)
{
    for (*index = 0; *index < flame->boxes->len; ++*index)
        if (box_at(flame, *index)->node == node)
            return true;
    return false;
}

void flame_lay_out(Contexts *view, Rect area)
{
    Flame *flame = &view->flame;
    flame->area = area;
    const CallTreeNode *node = tree_cursor_current(view->top_down);

    // Keep a margin of rows above and below the cursor.
    uint32_t rows = (uint32_t)MAX(flame->area.height, 1), margin = rows > 4 ? 2 : 0;
    flame->top_depth = CLAMP(flame->top_depth, MAX(node->depth + margin, rows) - rows + 1,
                             MAX(node->depth, margin + 1) - margin);

    // Take the first of these zooms at which the cursor has a box.
    const CallTreeNode *zooms[] = {flame->zoomed, NULL, node->parent, node};
    for (size_t i = 0; i < G_N_ELEMENTS(zooms); i++) {
        flame->zoomed = zooms[i] && zooms[i]->parent ? zooms[i] : NULL;
        lay_out(flame, view->top_down->call_tree, flame->top_depth + rows - 1);
        guint index;
        if (find_box(flame, node, &index))
            return;
    }
}

// 0 outside a diff.
static int change_level(const Contexts *view, const CallTreeNode *node)
{
    if (!contexts_has_changes(view))
        return 0;
    return changes_level(view, changes_old_weights(view, node).total, node->total);
}

static Role role_of(const Contexts *view, const CallTreeNode *node)
{
    if (node->marks & MARK_GAP || (view->top_down_shares && !contexts_selected_part(view, node)))
        return ROLE_TITLE;
    if (contexts_has_changes(view))
        return role_change(change_level(view, node));
    return ROLE_FLAME + g_str_hash(node->name) % FLAME_COLOURS;
}

static void draw_box(const Contexts *view, const FlameBox *box)
{
    const Flame *flame = &view->flame;
    Role role = role_of(view, box->node);
    Pen row = pen_at(flame->area, (int)(box->node->depth - flame->top_depth));
    row.highlight = box->node == tree_cursor_current(view->top_down) ? HIGHLIGHT_CURSOR : HIGHLIGHT_NONE;
    pen_skip(&row, box->x);
    Pen pen = pen_take(&row, box->width);

    pen_text(&pen, role, "▏");
    if (contexts_is_marked(view, box->node))
        pen_text(&pen, role, "● ");
    if (change_level(view, box->node) != 0)
        pen_text(&pen, role, change_level(view, box->node) > 0 ? "+" : "-");
    if (pen_room(&pen) > 2)
        pen_name(&pen, role, box->node->name);
    pen_repeat(&pen, role, pen_room(&pen), " ");
}

void flame_draw(const Contexts *view)
{
    const Flame *flame = &view->flame;
    for (guint i = 0; i < flame->boxes->len; i++)
        if (box_at(flame, i)->node->depth >= flame->top_depth)
            draw_box(view, box_at(flame, i));
}

// The box beside the cursor's, or else a sibling that is too narrow to have one.
static const CallTreeNode *neighbour(Contexts *view, const CallTreeNode *node, Direction direction)
{
    const Flame *flame = &view->flame;
    guint index;
    if (find_box(flame, node, &index)) {
        guint beside = index + (guint)direction;
        if (beside < flame->boxes->len && box_at(flame, beside)->node->depth == node->depth)
            return box_at(flame, beside)->node;
    }

    size_t count;
    const CallTreeNode *const *siblings = call_tree_children(view->top_down->call_tree, node->parent, &count);
    for (size_t i = 0; i < count; i++)
        if (siblings[i] == node && i + (size_t)direction < count)
            return siblings[i + (size_t)direction];
    return node;
}

// Goes up to `levels` callers up, or FORWARDS down the heaviest callees.
static const CallTreeNode *climb(Contexts *view, const CallTreeNode *node, Direction direction,
                                 uint32_t levels)
{
    for (; levels > 0; levels--) {
        if (direction == FORWARDS && node->has_children)
            node = call_tree_next(view->top_down->call_tree, node, true);
        else if (direction == BACKWARDS && node->depth > 1)
            node = node->parent;
        else
            break;
    }
    return node;
}

// NULL for an action that is no move.
static const CallTreeNode *destination_of(Contexts *view, const CallTreeNode *node, Action action)
{
    uint32_t page = (uint32_t)view->flame.area.height;
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return neighbour(view, node, action == ACTION_LEFT ? BACKWARDS : FORWARDS);
    case ACTION_UP:
    case ACTION_DOWN:
        return climb(view, node, action == ACTION_UP ? BACKWARDS : FORWARDS, 1);
    case ACTION_HALF_PAGE_UP:
    case ACTION_HALF_PAGE_DOWN:
        return climb(view, node, action == ACTION_HALF_PAGE_UP ? BACKWARDS : FORWARDS, page / 2);
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        return climb(view, node, action == ACTION_PAGE_UP ? BACKWARDS : FORWARDS, page);
    case ACTION_FIRST:
    case ACTION_LAST:
        return climb(view, node, action == ACTION_FIRST ? BACKWARDS : FORWARDS, UINT32_MAX);
    default:
        return NULL;
    }
}

bool flame_act(Contexts *view, Action action)
{
    Flame *flame = &view->flame;
    const CallTreeNode *node = tree_cursor_current(view->top_down);
    if (action == ACTION_OPEN) {
        flame->zoomed = flame->zoomed == node ? NULL : node;
        return true;
    }

    if (action == ACTION_BACK && flame->zoomed) {
        // The cursor must move up until it has a box, or flame_lay_out() would zoom in again.
        flame->zoomed = NULL;
        lay_out(flame, view->top_down->call_tree, node->depth);
        for (guint index; node->depth > 1 && !find_box(flame, node, &index);)
            node = node->parent;
    } else {
        node = destination_of(view, node, action);
    }

    if (node)
        tree_cursor_reveal(view->top_down, node);
    return node != NULL;
}

bool flame_mouse(Contexts *view, const Mouse *mouse)
{
    const Flame *flame = &view->flame;
    if (!rect_contains(flame->area, mouse->x, mouse->y))
        return false;

    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN)
        return flame_act(view, mouse->kind == MOUSE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);

    uint32_t depth = flame->top_depth + (uint32_t)(mouse->y - flame->area.y);
    int x = mouse->x - flame->area.x;
    for (guint i = 0; i < flame->boxes->len; i++) {
        const FlameBox *box = box_at(flame, i);
        if (box->node->depth == depth && x >= box->x && x < box->x + box->width) {
            tree_cursor_reveal(view->top_down, box->node);
            return true;
        }
    }
    return false;
}
