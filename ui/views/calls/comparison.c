#include "ui/views/calls/comparison.h"

#include "ui/views/calls/rows.h"

#define PAIR_WIDTH 14
#define SIDE_BY_SIDE_FROM 160
#define SUMMARY_HEIGHT 5
#define BOX_ROWS 3 // its borders and headings

// What the drawing functions of the comparison share during one frame.
typedef struct {
    const Comparison *comparison;
    Measure measure;
    const char *other; // the heading of the other call's figures
    bool has_off_cpu, is_wide;
    int name_width;
} ComparisonPainter;

// Draws how much more a row cost than in the typical call, coloured by its share of the whole call's growth.
static void draw_growth(Pen *pen, Measure measure, const Cost costs[SIDE_COUNT], const Cost whole[SIDE_COUNT])
{
    int64_t growth = cost_growth(costs, measure);
    g_autofree char *text =
        g_strconcat(growth > 0 ? "+" : "−", measure_quantity(measure, (uint64_t)ABS(growth)).text, NULL);
    double share = (double)growth / (double)MAX(cost_growth(whole, measure), MAX(growth, 1));
    pen_right(pen, growth > 0 ? role_heat(share) : ROLE_DIM, FIGURE_WIDTH + 1, growth == 0 ? "" : text);
}

static void draw_pair(Pen *pen, int width, Measure measure, uint64_t own, uint64_t typical)
{
    pen_right(pen, own > typical ? ROLE_STRONG : ROLE_TEXT, width, measure_quantity(measure, own).text);
    pen_right(pen, ROLE_DIM, FIGURE_WIDTH, measure_quantity(measure, typical).text);
}

static void draw_pair_heading(const ComparisonPainter *painter, Pen *pen, int width, const char *heading)
{
    pen_right(pen, ROLE_HEADING, width, heading);
    pen_right(pen, ROLE_DIM, FIGURE_WIDTH, painter->other);
}

static const Cost *whole_costs(const ComparisonPainter *painter)
{
    return g_array_index(painter->comparison->callees, CalleeRow, 0).costs;
}

static void draw_callee(void *data, size_t index, Pen *pen)
{
    const ComparisonPainter *painter = data;
    const CalleeRow *row = &g_array_index(painter->comparison->callees, CalleeRow, index);
    const Cost *own = &row->costs[SIDE_THIS], *typical = &row->costs[SIDE_TYPICAL];

    Role role = ROLE_TEXT;
    if (own->instructions == 0)
        role = ROLE_DIM;
    else if (typical->instructions == 0)
        role = ROLE_STRONG;
    Pen name = pen_take(pen, painter->name_width);
    pen_skip(&name, 1 + (int)MIN(row->depth, (uint32_t)painter->name_width / 2));
    pen_name(&name, role, row->label);

    draw_growth(pen, painter->measure, row->costs, whole_costs(painter));
    if (painter->has_off_cpu)
        pen_right(pen, ROLE_WARNING, FIGURE_WIDTH, own->off_cpu ? quantity_duration(own->off_cpu).text : "");
    draw_pair(pen, FIGURE_WIDTH, MEASURE_INSTRUCTIONS, own->calls, typical->calls);
    if (painter->is_wide)
        draw_pair(pen, PAIR_WIDTH, MEASURE_INSTRUCTIONS, own->instructions, typical->instructions);
}

static void draw_callees(Calls *view, ComparisonPainter painter, Rect box)
{
    g_autofree char *title = g_strdup_printf("Callees, by extra %s", measure_words(painter.measure));
    Rect area = canvas_box(box, title, view->pane == PANE_CALLEES);

    painter.name_width = area.width - 3 * FIGURE_WIDTH - 2 - (painter.has_off_cpu ? FIGURE_WIDTH : 0);
    painter.is_wide = painter.name_width - PAIR_WIDTH - FIGURE_WIDTH >= 2 * PAIR_WIDTH;
    painter.name_width =
        MAX(painter.name_width - (painter.is_wide ? PAIR_WIDTH + FIGURE_WIDTH : 0), PAIR_WIDTH);

    Pen pen = pen_at(rect_take_top(&area, 1), 0);
    pen_left(&pen, ROLE_HEADING, painter.name_width, " Function");
    pen_right(&pen, ROLE_HEADING, FIGURE_WIDTH + 1, "Extra");
    if (painter.has_off_cpu)
        pen_right(&pen, ROLE_HEADING, FIGURE_WIDTH, "Off CPU");
    draw_pair_heading(&painter, &pen, FIGURE_WIDTH, "Calls");
    if (painter.is_wide)
        draw_pair_heading(&painter, &pen, PAIR_WIDTH, "Instructions");

    list_draw(&view->lists[PANE_CALLEES], area, view->pane == PANE_CALLEES, draw_callee, &painter);
}

static void draw_block(void *data, size_t index, Pen *pen)
{
    const ComparisonPainter *painter = data;
    const BlockRow *row = &g_array_index(painter->comparison->blocks, BlockRow, index);
    Pen figures = pen_take_right(pen, 3 * FIGURE_WIDTH + 2);
    draw_growth(&figures, MEASURE_INSTRUCTIONS, row->costs, whole_costs(painter));
    draw_pair(&figures, FIGURE_WIDTH, MEASURE_INSTRUCTIONS, row->costs[SIDE_THIS].calls,
              row->costs[SIDE_TYPICAL].calls);

    g_autofree char *file = row->file ? g_path_get_basename(row->file) : NULL;
    g_autofree char *where = file && row->line
                                 ? g_strdup_printf(" %s:%u", file, row->line)
                                 : g_strdup_printf(" %" G_GINT64_MODIFIER "x", place_address(row->place));

    pen_skip(pen, 1);
    Pen name =
        pen_take(pen, MIN(text_width(row->name), MAX(pen_room(pen) - text_width(where), pen_room(pen) / 2)));
    pen_name(&name, ROLE_FUNCTION, row->name);
    pen_text(pen, file ? ROLE_SOURCE : ROLE_DIM, where);
    if (row->source && pen_room(pen) >= PAIR_WIDTH)
        pen_format(pen, ROLE_DIM, "  %s", row->source);
}

static void draw_blocks(Calls *view, ComparisonPainter painter, Rect box)
{
    Rect area = canvas_box(box, "Blocks that ran more, by extra instructions", view->pane == PANE_BLOCKS);
    if (painter.comparison->blocks->len == 0) {
        canvas_explain(area, "No block ran more than in the other call.",
                       painter.measure == MEASURE_INSTRUCTIONS
                           ? NULL
                           : "Any extra time went to waiting, stalls or code that is not traced.");
        return;
    }

    Pen pen = pen_at(rect_take_top(&area, 1), 0);
    Pen figures = pen_take_right(&pen, 3 * FIGURE_WIDTH + 2);
    pen_text(&pen, ROLE_HEADING, " Block");
    pen_right(&figures, ROLE_HEADING, FIGURE_WIDTH + 1, "Extra");
    draw_pair_heading(&painter, &figures, FIGURE_WIDTH, "Runs");
    list_draw(&view->lists[PANE_BLOCKS], area, view->pane == PANE_BLOCKS, draw_block, &painter);
}

void calls_draw_comparison(Calls *view, Rect area)
{
    const Comparison *comparison = view->comparison;
    ComparisonPainter painter = {
        .comparison = comparison,
        .measure = view->table->measure,
        .other = calls_is_typical(view, &comparison->calls[SIDE_TYPICAL]) ? "typical" : "baseline",
        .has_off_cpu = view->table->clock.knows_off_cpu && comparison->calls[SIDE_THIS].off_cpu > 0,
    };

    if (area.height >= 3 * SUMMARY_HEIGHT) {
        g_autofree char *title = g_strdup_printf("A call of %s", calls_function(view)->label);
        Rect inside = canvas_box(rect_take_top(&area, SUMMARY_HEIGHT), title, false);
        calls_draw_call_headings(view, pen_at(inside, 0));
        Pen pen = pen_at(inside, 1);
        calls_draw_call(view, &comparison->calls[SIDE_THIS], &pen);
        calls_draw_baseline(view, &comparison->calls[SIDE_TYPICAL], pen_at(inside, 2));
    }

    if (area.height < 2 * (BOX_ROWS + 2) && area.width < SIDE_BY_SIDE_FROM) {
        if (view->pane == PANE_BLOCKS)
            draw_blocks(view, painter, area);
        else
            draw_callees(view, painter, area);
        return;
    }

    // One above the other, the pane that has the keys gets most of the rows, as far as it needs them.
    int callee_rows = MIN((int)comparison->callees->len + BOX_ROWS,
                          view->pane == PANE_BLOCKS ? area.height / 3 : area.height - area.height / 3);
    Rect callees = area.width >= SIDE_BY_SIDE_FROM ? rect_take_left(&area, area.width / 2)
                                                   : rect_take_top(&area, callee_rows);
    draw_callees(view, painter, callees);
    draw_blocks(view, painter, area);
}
