#include "ui/views/contexts/draw.h"

#include "model/text/quantity.h"
#include "ui/shell/label.h"
#include "ui/views/contexts/changes.h"
#include "ui/views/contexts/flame.h"
#include "ui/views/text/advice.h"

#define PERCENT_WIDTH 7
#define COUNT_WIDTH 15
#define CHANGE_WIDTH 10
#define INDENT 2
#define AMPLE_NAME_WIDTH 32
#define FACT_LABEL_WIDTH 10

// From these widths on there are bars, counts beside the percentages, and the side pane.
#define BARS_FROM 60
#define BARS_BESIDE_CHANGES_FROM 100
#define COUNTS_FROM 110
#define SIDE_PANE_FROM 140
// From this height on there are the footer and the warning.
#define SPARE_ROWS_FROM 10

// What the drawing functions of a tree share during one frame.
typedef struct {
    const Contexts *view;
    const TreeCursor *tree_cursor;
    uint64_t whole; // the weight of 100%
    int bar_width;
    bool has_counts;
    uint32_t first_depth; // shallower levels are scrolled out to the left
} TreePainter;

static WeightUnit shown_unit(const Contexts *view)
{
    return call_tree_unit(view->top_down->call_tree);
}

static bool is_last_child(CallTree *call_tree, const CallTreeNode *node)
{
    size_t count;
    const CallTreeNode *const *siblings = call_tree_children(call_tree, node->parent, &count);
    return siblings[count - 1] == node;
}

// Draws the lines that join a node to its ancestors, and the arrow that tells whether it is open.
static void draw_guides(const TreePainter *painter, const CallTreeNode *node, Pen *pen)
{
    if (node->depth < painter->first_depth) {
        pen_text(pen, ROLE_DIM, "‹ ");
        return;
    }

    Pen guides = pen_take(
        pen, (int)MIN(node->depth - painter->first_depth, (uint32_t)pen_room(pen) / INDENT) * INDENT);
    for (const CallTreeNode *level = node; pen_room(&guides) > 0; level = level->parent) {
        Pen cell = pen_take_right(&guides, INDENT);
        bool is_last = is_last_child(painter->tree_cursor->call_tree, level);
        if (level == node)
            pen_text(&cell, ROLE_BORDER, is_last ? "└─" : "├─");
        else if (!is_last)
            pen_text(&cell, ROLE_BORDER, "│");
    }

    if (node->has_children)
        pen_text(pen, ROLE_ACCENT, tree_cursor_is_open(painter->tree_cursor, node) ? "▾ " : "▸ ");
    else
        pen_text(pen, ROLE_BORDER, node->depth > painter->first_depth ? "─ " : "  ");
}

static void draw_weight(const TreePainter *painter, uint64_t weight, bool is_main, Pen *pen)
{
    Role role = is_main ? role_heat((double)weight / (double)painter->whole) : ROLE_TEXT;
    if (painter->has_counts)
        pen_right(pen, ROLE_DIM, COUNT_WIDTH,
                  weight ? weight_quantity(shown_unit(painter->view), weight).text : "");
    pen_right(pen, role, PERCENT_WIDTH, weight ? quantity_percent(weight, painter->whole).text : "");
}

static Role change_role(const Contexts *view, uint64_t old_weight, uint64_t new_weight)
{
    int level = changes_level(view, old_weight, new_weight);
    if (level == 0)
        return ROLE_DIM;
    return level > 0 ? ROLE_ERROR : ROLE_ACCENT;
}

static void draw_change(const Contexts *view, uint64_t old_weight, uint64_t new_weight, Pen *pen)
{
    uint64_t change = MAX(old_weight, new_weight) - MIN(old_weight, new_weight);
    Quantity size =
        weight_unit_is_time(shown_unit(view)) ? quantity_duration(change) : quantity_short_count(change);
    g_autofree char *text = g_strconcat(new_weight > old_weight ? "+" : "-", size.text, NULL);
    pen_right(pen, change_role(view, old_weight, new_weight), CHANGE_WIDTH, change > 0 ? text : "");
}

// The share of the selected contexts is drawn over the bar of the whole.
static void draw_bar(const TreePainter *painter, const CallTreeNode *node, Pen *pen)
{
    bool is_bottom_up = painter->tree_cursor->is_bottom_up, has_shares = painter->view->top_down_shares;
    double share = (double)(is_bottom_up ? node->self : node->total) / (double)painter->whole;
    Pen over = *pen;
    pen_bar(pen, has_shares ? ROLE_BORDER : role_heat(share), painter->bar_width, share);

    const CallTreeNode *part = contexts_selected_part(painter->view, node);
    if (part)
        pen_bar(&over, ROLE_SELECTED, painter->bar_width,
                (double)(is_bottom_up ? part->self : part->total) / (double)painter->whole);
}

// An open level of a recursion says which it is. The first closed one says how many more it contains.
static void draw_recursion(const Contexts *view, const CallTreeNode *node, Pen *pen)
{
    uint64_t level = 1;
    for (const CallTreeNode *above = node; tree_cursor_recurses(above); above = above->parent)
        level++;
    if (level == 1 || view->layout != LAYOUT_TOP_DOWN)
        return;

    uint64_t levels = 1;
    const CallTreeNode *deepest = node;
    while (deepest && !tree_cursor_is_open(view->top_down, node)) {
        size_t count;
        const CallTreeNode *const *callees = call_tree_children(view->top_down->call_tree, deepest, &count);
        deepest = NULL;
        for (size_t i = 0; i < count && !deepest; i++)
            deepest = tree_cursor_recurses(callees[i]) ? callees[i] : NULL;
        levels += deepest != NULL;
    }

    if (levels > 1)
        pen_format(pen, ROLE_ACCENT, " × %s", quantity_count(levels).text);
    else
        pen_format(pen, ROLE_DIM, "  level %s", quantity_count(level).text);
}

static void draw_name(const Contexts *view, const CallTreeNode *node, Pen *pen)
{
    bool is_left_out = view->top_down_shares && !contexts_selected_part(view, node);
    Role role = ROLE_TEXT;
    if (contexts_is_marked(view, node))
        role = ROLE_SELECTED;
    else if (node->marks & MARK_GAP)
        role = ROLE_WARNING;
    else if (is_left_out)
        role = ROLE_DIM;
    else if (contexts_has_changes(view) &&
             changes_level(view, changes_old_weights(view, node).self, node->self) != 0)
        role = change_role(view, changes_old_weights(view, node).self, node->self);
    pen_name(pen, role, node->name);
    draw_recursion(view, node, pen);

    if (contexts_has_changes(view) && (node->total == 0 || changes_old_weights(view, node).total == 0))
        pen_text(pen, ROLE_STRONG, node->total == 0 ? "  gone" : "  new");

    g_autofree char *marks = frames_describe_marks(node->marks & (uint8_t)~MARK_GAP);
    if (*marks && text_width(marks) + 2 <= pen_room(pen))
        pen_format(pen, node->marks & MARK_UNCERTAIN ? ROLE_WARNING : ROLE_DIM, "  %s", marks);
}

static void draw_row(void *data, size_t row, Pen *pen)
{
    const TreePainter *painter = data;
    const CallTreeNode *node = painter->tree_cursor->rows->pdata[row];
    bool is_bottom_up = painter->tree_cursor->is_bottom_up;

    pen_left(pen, ROLE_SELECTED, 1, contexts_is_marked(painter->view, node) ? "●" : "");
    draw_weight(painter, node->total, !is_bottom_up, pen);
    if (contexts_has_changes(painter->view)) {
        OldWeights old = changes_old_weights(painter->view, node);
        draw_change(painter->view, old.total, node->total, pen);
        draw_change(painter->view, old.self, node->self, pen);
    } else {
        draw_weight(painter, node->self, is_bottom_up, pen);
    }
    pen_skip(pen, 1);
    draw_bar(painter, node, pen);
    pen_skip(pen, 1);
    draw_guides(painter, node, pen);
    draw_name(painter->view, node, pen);
}

static void draw_tree(Contexts *view, Rect area)
{
    TreeCursor *tree_cursor = contexts_tree_cursor(view);
    int bars_from = contexts_has_changes(view) ? BARS_BESIDE_CHANGES_FROM : BARS_FROM;
    TreePainter painter = {.view = view,
                           .tree_cursor = tree_cursor,
                           .whole = MAX(call_tree_root(tree_cursor->call_tree)->total, 1),
                           .bar_width = area.width < bars_from ? 0 : area.width / 10,
                           .has_counts = area.width >= COUNTS_FROM};

    Pen pen = pen_at(rect_take_top(&area, 1), 0);
    int weight_width = PERCENT_WIDTH + (painter.has_counts ? COUNT_WIDTH : 0);
    pen_right(&pen, ROLE_HEADING, 1 + weight_width, "Total");
    if (contexts_has_changes(view)) {
        pen_right(&pen, ROLE_HEADING, CHANGE_WIDTH, "Change");
        pen_right(&pen, ROLE_HEADING, CHANGE_WIDTH, "In self");
    } else {
        pen_right(&pen, ROLE_HEADING, weight_width, "Self");
    }
    pen_skip(&pen, painter.bar_width + 2);
    int room = pen_room(&pen), guides_width = CLAMP(room - AMPLE_NAME_WIDTH, room / 4, room / 2);
    uint32_t levels = (uint32_t)MAX(guides_width / INDENT, 2);
    uint32_t depth = tree_cursor_current(tree_cursor)->depth;
    pen_text(&pen, ROLE_HEADING,
             tree_cursor->is_bottom_up ? "Function, then its callers" : "Function, then its callees");

    // A deep tree scrolls sideways in steps, so that it does not shift with every key.
    painter.first_depth = depth <= levels ? 1 : depth - levels / 2 - depth % (levels / 2);
    painter.first_depth = MAX(painter.first_depth, 1);

    // A cursor that was placed before the list had a size comes to the middle, with its callers in sight.
    if (tree_cursor->list.area.height == 0) {
        tree_cursor->list.area = area;
        tree_cursor->list.top = 0;
        list_jump(&tree_cursor->list, tree_cursor->list.cursor);
    }
    list_draw(&tree_cursor->list, area, true, draw_row, &painter);
}

static char *describe_weight(const Contexts *view, uint64_t weight)
{
    uint64_t whole = call_tree_root(view->top_down->call_tree)->total;
    return g_strdup_printf("%s (%s)", weight_quantity(shown_unit(view), weight).text,
                           quantity_percent(weight, whole).text);
}

// As in "1.20 ms → 1.50 ms (+25.0%)".
static char *describe_change(const Contexts *view, uint64_t old_weight, uint64_t new_weight)
{
    g_autofree char *ratio = weight_describe_ratio(old_weight, new_weight);
    return g_strdup_printf("%s → %s (%s)", weight_quantity(shown_unit(view), old_weight).text,
                           weight_quantity(shown_unit(view), new_weight).text, ratio);
}

static void draw_fact(Rect *area, const char *label, const char *text)
{
    Pen pen = pen_at(rect_take_top(area, 1), 0);
    pen_left(&pen, ROLE_DIM, FACT_LABEL_WIDTH, label);
    pen_name(&pen, ROLE_TEXT, text);
}

// Draws the node's ancestors, innermost first, as a debugger prints a stack.
static void draw_stack(const Contexts *view, const CallTreeNode *node, Rect area)
{
    Pen heading = pen_at(rect_take_top(&area, 1), 0);
    bool is_bottom_up = view->layout == LAYOUT_BOTTOM_UP;
    pen_text(&heading, ROLE_HEADING, is_bottom_up ? "Calls" : "Called from");
    if (node->depth == 1)
        pen_text(&heading, ROLE_DIM, is_bottom_up ? " anything" : " nothing known");

    for (node = node->parent; node->parent && area.height > 0; node = node->parent) {
        Pen pen = pen_at(rect_take_top(&area, 1), 0);
        if (area.height == 0 && node->depth > 1)
            pen_format(&pen, ROLE_DIM, "… %s more", quantity_count(node->depth).text);
        else
            pen_name(&pen, ROLE_TEXT, node->name);
    }
}

static void draw_side_pane(const Contexts *view, const CallTreeNode *node, Rect box)
{
    Rect area = rect_inset(canvas_box(box, "Function", false), 1, 0);
    Rect upper_half = area;
    upper_half.height /= 2;
    int name_rows = canvas_paragraph(upper_half, ROLE_FUNCTION, node->name);
    rect_take_top(&area, MIN(name_rows, area.height / 2) + 1);

    const CallTreeNode *part = contexts_selected_part(view, node);
    g_autofree char *total = describe_weight(view, node->total), *self = describe_weight(view, node->self);
    g_autofree char *selected = describe_weight(view, part ? part->total : 0);
    g_autofree char *marks = frames_describe_marks(node->marks);

    draw_fact(&area, "Total", total);
    draw_fact(&area, "Self", self);
    if (contexts_has_changes(view)) {
        g_autofree char *change = describe_change(view, changes_old_weights(view, node).total, node->total);
        draw_fact(&area, "Change", change);
    }
    if (view->top_down_shares)
        draw_fact(&area, "Selected", selected);
    if (node->function != NO_PLACE && place_binary(node->function) != UNMAPPED_BINARY) {
        const Image *image = shell_session(view->shell)->image;
        draw_fact(&area, "Binary", binary_info(image_binary(image, place_binary(node->function)))->path);
    }
    if (*marks)
        draw_fact(&area, "Frame", marks);

    rect_take_top(&area, 1);
    draw_stack(view, node, area);
}

static void draw_footer(const Contexts *view, const CallTreeNode *node, Rect row)
{
    g_autofree char *total = contexts_has_changes(view)
                                 ? describe_change(view, changes_old_weights(view, node).total, node->total)
                                 : describe_weight(view, node->total);
    g_autofree char *figures =
        g_strdup_printf("  total %s · self %s ", total, weight_quantity(shown_unit(view), node->self).text);
    g_autofree char *brief = g_strdup_printf("  %s ", total);
    const char *fitting = text_width(figures) * 3 < row.width * 2 ? figures : brief;

    Pen pen = pen_at(row, 0);
    Pen right = pen_take_right(&pen, text_width(fitting) * 3 < row.width * 2 ? text_width(fitting) : 0);

    pen_skip(&pen, 1);
    pen_name(&pen, ROLE_FUNCTION, node->name);
    pen_text(&right, ROLE_DIM, fitting);
}

static void draw_note(const Contexts *view, Rect box)
{
    const CallTrees *shown = contexts_shown(view)->call_trees;
    if (view->whole.job || view->selected.job) {
        canvas_box_note(box, ROLE_WARNING, "counting…");
        return;
    }

    uint64_t total = call_tree_root(shown->top_down)->total;
    g_autoptr(GString) note = g_string_new(NULL);
    if (view->top_down_shares)
        g_string_printf(
            note, "%s selected of ",
            quantity_percent(call_tree_root(view->selected.call_trees->top_down)->total, total).text);
    g_autofree char *weight = shown->old_top_down
                                  ? describe_change(view, call_tree_root(shown->old_top_down)->total, total)
                                  : g_strdup(weight_quantity(shown_unit(view), total).text);
    g_string_append_printf(note, "%s %s", weight, weight_unit_name(shown_unit(view)));
    canvas_box_note(box, ROLE_DIM, note->str);
}

static void draw_warning(const Notes *notes, Rect row)
{
    Pen pen = pen_at(row, 0);
    g_autofree char *more = g_strdup_printf("  %s shows %s ", action_view_key(VIEW_INFO).text,
                                            quantity_of(notes_length(notes), "warning").text);
    Pen right = pen_take_right(&pen, text_width(more));
    pen_text(&right, ROLE_DIM, more);
    pen_skip(&pen, 1);
    label_draw_note(&pen, notes_at(notes, 0));
}

static void explain_emptiness(const Contexts *view, Rect area)
{
    const CallTreeSource *source = contexts_shown(view);
    const Recording *recording = shell_session(view->shell)->recording;
    if (recording->streams->len == 0 && recording->samples->len == 0)
        canvas_explain(area, "This recording contains no trace and no samples.", ADVICE_RECORD);
    else if (source->job)
        canvas_explain(area, "Counting…", NULL);
    else if (source->failure)
        canvas_explain(area, source->failure, NULL);
    else if (source->call_trees->unit == WEIGHT_OFF_CPU)
        advice_explain(area, "No selected thread left the CPU and came back.",
                       "Press %s for another measure.", action_key(VIEW_CONTEXTS, ACTION_NEXT_MEASURE).text);
    else if (!selection_is_everything(source->call_trees->selection))
        advice_clear_selection(area, "No known code ran in the selection.");
    else if (recording->streams->len > 0 && !recording->pt.has_flow)
        canvas_explain(area, "This trace was recorded without branches.", ADVICE_RECORD);
    else
        advice_explain(
            area, "None of the code that ran could be followed.",
            "Press %s to see which binaries are missing. --binary FILE or --symfs DIR tells ptview "
            "where they are.",
            action_view_key(VIEW_INFO).text);
}

static Rect draw_border(const Contexts *view, Rect box)
{
    static const char *const titles[] = {"Top-down", "Bottom-up", "Flame graph"};
    bool is_zoomed = view->layout == LAYOUT_FLAME_GRAPH && view->flame.zoomed;
    g_autofree char *title =
        g_strconcat(titles[view->layout], is_zoomed ? ", zoomed" : "",
                    contexts_shown(view) == &view->selected ? ", selected only" : "", NULL);
    return canvas_box(box, title, true);
}

void contexts_draw(void *data, Rect area)
{
    Contexts *view = data;
    const CallTreeNode *node = contexts_current(view);
    if (!node) {
        explain_emptiness(view, draw_border(view, area));
        return;
    }

    const Notes *notes = contexts_shown(view)->call_trees->notes;
    bool has_spare_rows = area.height >= SPARE_ROWS_FROM;
    if (has_spare_rows && notes_length(notes) > 0)
        draw_warning(notes, rect_take_bottom(&area, 1));
    if (area.width >= SIDE_PANE_FROM && view->layout != LAYOUT_FLAME_GRAPH)
        draw_side_pane(view, node, rect_take_right(&area, area.width / 4));
    else if (has_spare_rows)
        draw_footer(view, node, rect_take_bottom(&area, 1));

    if (view->layout == LAYOUT_FLAME_GRAPH)
        flame_lay_out(view, rect_inset(area, 1, 1));
    Rect inside = draw_border(view, area);
    draw_note(view, area);
    if (view->layout == LAYOUT_FLAME_GRAPH)
        flame_draw(view);
    else
        draw_tree(view, inside);
}
