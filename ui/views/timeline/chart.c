#include "ui/views/timeline/chart.h"

#define TRUNK_SHARE 0.6
// A call that lasts this many windows is taken for a main loop.
#define MAIN_LOOP_WINDOWS 3

Chart *chart_new(TimelineWindow window, GArray *items)
{
    Chart *chart = g_new(Chart, 1);
    *chart = (Chart){.thread = window.thread,
                     .from = window.from,
                     .to = window.to,
                     .items = items,
                     .row_starts = g_array_new(false, false, sizeof(guint))};
    for (guint i = 0; i < items->len; i++)
        while (chart->row_starts->len <= g_array_index(items, TimelineItem, i).depth)
            g_array_append_val(chart->row_starts, i);

    g_array_append_val(chart->row_starts, items->len);
    return chart;
}

void chart_free(Chart *chart)
{
    g_array_unref(chart->items);
    g_array_unref(chart->row_starts);
    g_free(chart);
}

uint32_t chart_row_count(const Chart *chart)
{
    return chart->row_starts->len - 1;
}

uint32_t chart_rows_with_items_of(const Chart *chart, uint64_t duration)
{
    for (guint i = chart->items->len; i-- > 0;) {
        const TimelineItem *item = &g_array_index(chart->items, TimelineItem, i);
        if (timeline_item_duration(item) >= duration)
            return item->depth + 1;
    }
    return 0;
}

const TimelineItem *chart_row(const Chart *chart, uint32_t depth, size_t *count)
{
    *count = 0;
    if (depth >= chart_row_count(chart))
        return NULL;

    const guint *starts = &g_array_index(chart->row_starts, guint, depth);
    *count = starts[1] - starts[0];
    return &g_array_index(chart->items, TimelineItem, starts[0]);
}

// 0 if the item contains the time. An item of no duration contains its one time.
static uint64_t distance(const TimelineItem *item, uint64_t time)
{
    uint64_t last = item->end - (item->end > item->start);
    return time < item->start ? item->start - time : time - MIN(time, last);
}

const TimelineItem *chart_nearest(const Chart *chart, uint32_t depth, uint64_t time)
{
    size_t count;
    const TimelineItem *row = chart_row(chart, depth, &count), *nearest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!nearest || distance(&row[i], time) <= distance(nearest, time))
            nearest = &row[i];
    return nearest;
}

const TimelineItem *chart_item_at(const Chart *chart, uint32_t depth, uint64_t time)
{
    for (uint32_t rows = depth < chart_row_count(chart) ? depth + 1 : chart_row_count(chart); rows > 0;
         rows--) {
        const TimelineItem *item = chart_nearest(chart, rows - 1, time);
        if (item && distance(item, time) == 0)
            return item;
    }
    return NULL;
}

static bool contains(const TimelineItem *caller, const TimelineItem *item)
{
    return !caller->is_folded && caller->start <= item->start && item->end <= caller->end;
}

const TimelineItem *chart_caller(const Chart *chart, const TimelineItem *item)
{
    size_t count = 0;
    const TimelineItem *row = item->depth > 0 ? chart_row(chart, item->depth - 1, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (contains(&row[i], item))
            return &row[i];
    return NULL;
}

static uint64_t width_in_sight(const Chart *chart, const TimelineItem *item)
{
    uint64_t from = MAX(item->call.start, chart->from), to = MIN(item->call.end, chart->to);
    return to - MIN(from, to);
}

// Of the item's longest member.
static uint64_t time_in_sight(const Chart *chart, const TimelineItem *item)
{
    return MIN(call_measure(&item->call, MEASURE_ELAPSED), width_in_sight(chart, item));
}

const TimelineItem *chart_longest_callee(const Chart *chart, const TimelineItem *caller)
{
    size_t count;
    const TimelineItem *row = chart_row(chart, caller ? caller->depth + 1 : 0, &count), *longest = NULL;
    for (size_t i = 0; i < count; i++) {
        bool is_longer = !longest || time_in_sight(chart, &row[i]) > time_in_sight(chart, longest);
        if (is_longer && (!caller || contains(caller, &row[i])))
            longest = &row[i];
    }
    return longest;
}

const TimelineItem *chart_neighbour(const Chart *chart, const TimelineItem *item, Direction direction)
{
    size_t count;
    const TimelineItem *row = chart_row(chart, item->depth, &count);
    size_t index = (size_t)(item - row + direction);
    return index < count ? &row[index] : NULL;
}

const TimelineItem *chart_reveal_call(Chart *chart, const Call *call)
{
    TimelineItem *around = NULL;
    for (guint i = 0; i < chart->items->len; i++) {
        TimelineItem *item = &g_array_index(chart->items, TimelineItem, i);
        if (item->kind == ITEM_CALL && item->call.function == call->function &&
            position_equal(item->call.from, call->from))
            return item;
        if (item->is_folded && item->calls > 0 && item->start <= call->start && call->end <= item->end)
            around = item;
    }

    if (around) {
        around->is_mixed |= around->call.function != call->function;
        around->kind = ITEM_CALL;
        around->call = *call;
    }
    return around;
}

const TimelineItem *chart_wide_item(const Chart *chart, const TimelineItem *item)
{
    uint64_t window = chart->to - chart->from;
    while (item && (item->is_folded || timeline_item_duration(item) < window / 2) &&
           chart_caller(chart, item))
        item = chart_caller(chart, item);

    // A main loop is no answer to what filled the window.
    while (item && call_measure(&item->call, MEASURE_ELAPSED) / MAIN_LOOP_WINDOWS > window) {
        const TimelineItem *callee = chart_longest_callee(chart, item);
        if (!callee || callee->kind != ITEM_CALL || width_in_sight(chart, callee) < window / 2)
            break;
        item = callee;
    }
    return item;
}

const TimelineItem *chart_trunk_end(const Chart *chart)
{
    const TimelineItem *item = chart_longest_callee(chart, NULL);
    while (item) {
        const TimelineItem *callee = chart_longest_callee(chart, item);
        if (!callee || callee->is_folded || callee->kind != ITEM_CALL ||
            (double)width_in_sight(chart, callee) < TRUNK_SHARE * (double)width_in_sight(chart, item))
            break;
        item = callee;
    }
    return item;
}
