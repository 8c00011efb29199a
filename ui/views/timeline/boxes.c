#include "ui/views/timeline/boxes.h"

#include "decode/x86/system_call.h"
#include "model/calls/clock.h"
#include "model/stacks/overloads.h"
#include "model/waits/wait.h"
#include "ui/shell/label.h"

#define LEAST_NAME_WIDTH 3
// A name is shortened to this width, at most, to make room for a duration.
#define AMPLE_NAME_WIDTH 24
// The room that a long name leaves for the first facts.
#define FACTS_WIDTH 30

// Whether the item is one time off the CPU, in which the thread could have run.
static bool is_preemption(const TimelineView *view, const TimelineItem *item)
{
    const Call *longest = &item->call;
    Wait wait;
    return item->off_cpu <= longest->end - longest->start &&
           wait_longest(view->session, longest->thread, longest->start, longest->end, &wait) &&
           wait.is_runnable;
}

const char *timeline_item_name(const TimelineView *view, const TimelineItem *item)
{
    if (item->kind == ITEM_OFF_CPU)
        return is_preemption(view, item) ? "preempted" : "off CPU";
    if (item->kind == ITEM_GAP)
        return "gap";
    return overload_label(view->session->image, item->call.function);
}

static bool is_system_call(const TimelineItem *item)
{
    return item->kind == ITEM_CALL && place_is_system_call(item->call.function);
}

static Role role_of(const TimelineView *view, const TimelineItem *item)
{
    if (item->has_gap)
        return ROLE_ERROR;
    if (item->is_mixed)
        return ROLE_TITLE;
    if (item->kind == ITEM_OFF_CPU)
        return ROLE_DIM;
    if (is_system_call(item))
        return ROLE_SYSTEM_CALL;
    return ROLE_FLAME + g_str_hash(timeline_item_name(view, item)) % FLAME_COLOURS;
}

// The box of such a call is clearly wider than its duration.
static bool was_held_up(const TimelineItem *item)
{
    return item->kind == ITEM_CALL && item->call.in_recorder > call_measure(&item->call, MEASURE_ELAPSED) / 2;
}

// With a space before it. A call that the trace cuts lasted at least as long as was seen.
static char *describe_duration(const TimelineItem *item)
{
    bool is_partial = item->kind == ITEM_CALL && !call_is_whole(&item->call);
    return g_strconcat(is_partial ? " ≥ " : " ",
                       quantity_duration(call_measure(&item->call, MEASURE_ELAPSED)).text, NULL);
}

// Time off the CPU and gaps are shaded, with their label in the middle.
static void draw_shade(const TimelineView *view, const TimelineItem *item, Pen *pen)
{
    Role role = role_of(view, item);
    const char *shade = item->kind == ITEM_GAP ? "▒" : "░";
    const char *name = item->kind == ITEM_GAP ? gap_cause_name(item->cause) : timeline_item_name(view, item);
    Quantity duration =
        quantity_duration(item->kind == ITEM_GAP ? timeline_item_duration(item) : item->off_cpu);

    g_autofree char *label = g_strdup_printf(" %s %s ", name, duration.text);
    const char *fitting = text_width(label) + 2 <= pen_room(pen) ? label : label + strlen(name) + 1;
    if (text_width(fitting) + 2 <= pen_room(pen)) {
        pen_repeat(pen, role, (pen_room(pen) - text_width(fitting)) / 2, shade);
        pen_text(pen, role, fitting);
    }
    pen_repeat(pen, role, pen_room(pen), shade);
}

static void draw_call_label(const TimelineView *view, const TimelineItem *item, Role role, Pen *pen)
{
    const char *name = timeline_item_name(view, item);
    const char *bare_name =
        is_system_call(item) ? system_call_name(system_call_at(item->call.function)) : NULL;
    if (bare_name && text_width(name) > pen_room(pen))
        name = bare_name;

    // A count matters more than the end of the name; a duration only than the rest of a long one.
    g_autofree char *figure = item->calls > 1 ? g_strdup_printf(" × %s", quantity_count(item->calls).text)
                                              : describe_duration(item);
    int least_name = MIN(text_width(name), item->calls > 1 ? 2 * LEAST_NAME_WIDTH : AMPLE_NAME_WIDTH);
    bool has_figure = least_name + text_width(figure) <= pen_room(pen);

    Pen name_pen = *pen;
    name_pen.end -= has_figure ? text_width(figure) : 0;
    pen_name(&name_pen, role, name);
    pen->x = name_pen.x;
    if (has_figure)
        pen_text(pen, role, figure);

    g_autofree char *hold_up =
        g_strdup_printf(" + %s in the recorder", quantity_duration(item->call.in_recorder).text);
    if (has_figure && item->calls == 1 && was_held_up(item) && text_width(hold_up) <= pen_room(pen))
        pen_text(pen, role, hold_up);
}

static void draw_calls(const TimelineView *view, const TimelineItem *item, Pen *pen)
{
    Role role = role_of(view, item);
    pen_text(pen, role, timeline_view_is_selected(view, item) ? "●" : "▏");

    Quantity count = quantity_of(item->calls, "call");
    if (item->is_mixed && text_width(count.text) <= pen_room(pen))
        pen_text(pen, role, count.text);
    else if (!item->is_mixed && pen_room(pen) >= LEAST_NAME_WIDTH)
        draw_call_label(view, item, role, pen);

    // Stripes stand for many calls.
    pen_repeat(pen, role, 1, " ");
    pen_repeat(pen, role, pen_room(pen), item->calls > 1 ? "┊" : " ");
}

// How many cells the item fills. One that lies within a cell has none.
static int width_of(const TimeAxis *axis, const TimelineItem *item)
{
    return time_axis_cell(axis, item->end) - MAX(time_axis_cell(axis, item->start), 0);
}

static void draw_item(const TimelineView *view, const TimelineItem *item, Pen row)
{
    if (item->end < view->axis.left)
        return;

    pen_skip(&row, time_axis_cell(&view->axis, item->start));
    Pen pen = pen_take(&row, MAX(width_of(&view->axis, item), 1));
    if (item->calls == 0)
        draw_shade(view, item, &pen);
    else
        draw_calls(view, item, &pen);
}

// An item within one cell shows only where no wider item is, unless it has a gap or the cursor.
void timeline_draw_row(const TimelineView *view, const Chart *chart, uint32_t depth,
                       const TimelineItem *cursor, Pen pen)
{
    size_t count;
    const TimelineItem *row = chart_row(chart, depth, &count);
    for (size_t i = 0; i < count; i++)
        if (width_of(&view->axis, &row[i]) <= 0)
            draw_item(view, &row[i], pen);
    for (size_t i = 0; i < count; i++)
        if (width_of(&view->axis, &row[i]) > 0)
            draw_item(view, &row[i], pen);
    for (size_t i = 0; i < count; i++)
        if (width_of(&view->axis, &row[i]) <= 0 && row[i].has_gap)
            draw_item(view, &row[i], pen);

    pen.highlight = HIGHLIGHT_CURSOR;
    if (cursor && cursor->depth == depth)
        draw_item(view, cursor, pen);
}

// Draws a fact whole, or else not at all.
G_GNUC_PRINTF(3, 4) static void draw_fact(Pen *pen, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (text_width(" · ") + text_width(text) <= pen_room(pen))
        pen_format(pen, role, " · %s", text);
}

static void draw_call_facts(const Call *call, Pen *pen)
{
    if (call->off_cpu > 0)
        draw_fact(pen, ROLE_TEXT, "%s off CPU", quantity_duration(call->off_cpu).text);
    if (!call_is_whole(call))
        draw_fact(pen, ROLE_TEXT, "%s", call_remark(call));
    if (call->ending == CALL_JUMPED_OUT)
        draw_fact(pen, ROLE_TEXT, "jumped out");
    if (call->misses_code)
        draw_fact(pen, ROLE_TEXT, "code missing");
    if (!place_is_system_call(call->function))
        draw_fact(pen, ROLE_TEXT, "%s instr",
                  measure_quantity(MEASURE_INSTRUCTIONS, call->instructions).text);
}

void timeline_draw_facts(const TimelineView *view, const TimelineItem *item, Pen pen)
{
    pen_skip(&pen, 1);
    bool is_one_of_many = item->calls > 1 || item->is_mixed;
    bool was_sought = is_one_of_many && item->kind == ITEM_CALL &&
                      item->call.function == view->aimed_call.function &&
                      position_equal(item->call.from, view->aimed_call.from);
    if (was_sought)
        pen_text(&pen, ROLE_TEXT, "Among short calls: ");
    else if (is_one_of_many)
        pen_format(&pen, ROLE_TEXT, "%s%s, longest: ", quantity_of(item->calls, "call").text,
                   item->has_gap ? " and gaps" : "");

    g_autofree char *duration = describe_duration(item);
    Pen name = pen;
    name.end -= MIN(FACTS_WIDTH, pen_room(&pen) / 2);
    pen_name(&name, ROLE_FUNCTION, timeline_item_name(view, item));
    pen.x = name.x;
    pen_text(&pen, ROLE_TEXT, duration);

    Quantity in_recorder = quantity_duration(item->call.in_recorder);
    if (was_held_up(item))
        draw_fact(&pen, ROLE_TEXT, "%s more in the recorder", in_recorder.text);
    if (item->kind == ITEM_GAP)
        draw_fact(&pen, ROLE_TEXT, "%s", gap_cause_name(item->cause));
    if (item->kind == ITEM_CALL)
        draw_call_facts(&item->call, &pen);

    draw_fact(&pen, ROLE_DIM, "at %s", label_time(view->session, item->call.start, view->axis.cell_ns).text);
    if (!was_sought) // else it may lie deeper than its item
        draw_fact(&pen, ROLE_DIM, "depth %s", quantity_count(item->depth).text);
    if (item->call.in_recorder > 0 && !was_held_up(item))
        draw_fact(&pen, ROLE_DIM, "%s more in the recorder", in_recorder.text);
}
