#include "model/timeline/timeline.h"

#include "decode/sorted.h"
#include "model/calls/clock.h"
#include "model/calls/follow.h"
#include "model/timeline/follow_items.h"

#define WIDENING_ROUNDS 4

Selection *timeline_selection(const Selection *selection)
{
    Selection *whole = selection_copy(selection);
    g_array_set_size(whole->cpus, 0);
    g_array_set_size(whole->executions, 0);
    g_ptr_array_set_size(whole->contexts, 0);
    whole->from_time = NO_TIME;
    whole->to_time = END_OF_TIME;
    whole->has_from = whole->has_to = false;
    return whole;
}

static GArray *new_items(void)
{
    return g_array_new(false, false, sizeof(TimelineItem));
}

static const TimelineItem *item_at(const GArray *items, size_t index)
{
    return &g_array_index(items, TimelineItem, index);
}

typedef struct {
    Timeline *timeline;
    size_t count, budget;
} TimelineBuilder;

static void fold_again(TimelineBuilder *builder)
{
    Timeline *timeline = builder->timeline;
    builder->count = 0;
    for (uint32_t thread = 0; thread < timeline->thread_count; thread++) {
        GArray *items = timeline->items[thread];
        if (!items)
            continue;

        guint length_before = items->len;
        timeline_fold_further(items, timeline->resolution);
        builder->count += items->len;

        // An array never gives memory back, and each of many threads could otherwise keep its own peak.
        if (items->len < length_before * 3 / 4) {
            timeline->items[thread] = g_array_append_vals(new_items(), items->data, items->len);
            g_array_unref(items);
        }
    }
}

// Doubles the resolution until a quarter of the budget is free. Items under different open calls never join,
// so a very deep stack may need a larger budget instead.
static void coarsen(TimelineBuilder *builder)
{
    Timeline *timeline = builder->timeline;
    uint64_t coarsest = (timeline->end - timeline->start) / 16;
    while (builder->count > builder->budget * 3 / 4 && timeline->resolution < coarsest) {
        timeline->resolution *= 2;
        fold_again(builder);
    }

    if (builder->count > builder->budget * 3 / 4)
        builder->budget *= 2;
}

static bool add_item(void *data, const TimelineItem *item)
{
    TimelineBuilder *builder = data;
    Timeline *timeline = builder->timeline;
    timeline->start = MIN(timeline->start, item->start);
    timeline->end = MAX(timeline->end, item->end);

    GArray **items = &timeline->items[item->call.thread];
    if (!*items)
        *items = new_items();
    builder->count -= (*items)->len;
    timeline_fold(*items, *item, timeline->resolution);
    builder->count += (*items)->len;

    if (builder->count > builder->budget)
        coarsen(builder);
    return true;
}

// An item's caller is the next item that is less deep.
static uint32_t *find_callers(const GArray *items)
{
    uint32_t *callers = g_new(uint32_t, items->len);
    for (uint32_t i = items->len; i-- > 0;) {
        uint32_t caller = i + 1 < items->len ? i + 1 : NO_INDEX;
        while (caller != NO_INDEX && item_at(items, caller)->depth >= item_at(items, i)->depth)
            caller = callers[caller];
        callers[i] = caller;
    }
    return callers;
}

Timeline *timeline_new(Session *session, const Selection *selection, size_t budget, Progress *progress,
                       GError **error)
{
    if (!calls_check_source(session, selection, error))
        return NULL;
    if (call_clock(session).timing == TIMING_NONE) {
        error_fail(error, "%s has no clock; record with `" CALLS_RECORD_COMMAND "`",
                   session->recording->path);
        return NULL;
    }

    uint32_t thread_count = session->schedule->threads->len;
    g_autoptr(Timeline) timeline = g_atomic_rc_box_new(Timeline);
    *timeline = (Timeline){
        .selection = selection_copy(selection),
        .resolution = 1,
        .start = END_OF_TIME,
        .threads = g_array_new(false, false, sizeof(uint32_t)),
        .notes = notes_new(),
        .items = g_new0(GArray *, thread_count),
        .callers = g_new0(uint32_t *, thread_count),
        .thread_count = thread_count,
    };
    TimelineBuilder builder = {.timeline = timeline, .budget = budget};
    if (!timeline_follow(session, selection, add_item, &builder, timeline->notes, progress, error))
        return NULL;

    for (uint32_t thread = 0; thread < thread_count; thread++) {
        if (timeline->items[thread]) {
            g_array_append_val(timeline->threads, thread);
            timeline->callers[thread] = find_callers(timeline->items[thread]);
        }
    }
    return g_steal_pointer(&timeline);
}

Timeline *timeline_ref(Timeline *timeline)
{
    return g_atomic_rc_box_acquire(timeline);
}

static void clear_timeline(void *data)
{
    Timeline *timeline = data;
    for (uint32_t thread = 0; thread < timeline->thread_count; thread++) {
        g_clear_pointer(&timeline->items[thread], g_array_unref);
        g_free(timeline->callers[thread]);
    }
    g_free(timeline->items);
    g_free(timeline->callers);
    g_array_unref(timeline->threads);
    notes_free(timeline->notes);
    selection_free(timeline->selection);
}

void timeline_unref(Timeline *timeline)
{
    if (timeline)
        g_atomic_rc_box_release_full(timeline, clear_timeline);
}

typedef struct {
    const GArray *items;
    uint64_t time;
} EndSearch;

static bool ends_before(const void *data, size_t index)
{
    const EndSearch *search = data;
    return item_at(search->items, index)->end < search->time;
}

static bool touches(const TimelineItem *item, TimelineWindow window)
{
    return item->start < window.to && (item->end > window.from || item->start >= window.from);
}

// Visits the timeline's items that touch the window, in their order.
static void visit_window(const Timeline *timeline, TimelineWindow window, TimelineVisitor *visit, void *data)
{
    const GArray *items = timeline->items[window.thread];
    if (!items)
        return;

    size_t index =
        sorted_lower_bound(items->len, ends_before, &(EndSearch){.items = items, .time = window.from});
    for (; index < items->len && item_at(items, index)->start < window.to; index++)
        if (touches(item_at(items, index), window))
            visit(data, item_at(items, index));

    // This item starts after the window. Of the later ones, only its callers can start earlier.
    for (; index < items->len; index = timeline->callers[window.thread][index])
        if (touches(item_at(items, index), window))
            visit(data, item_at(items, index));
}

typedef struct {
    TimelineWindow window;
    GArray *items; // TimelineItem, as timeline_fold() leaves them

    // For a window that is decoded again:
    GArray *long_items; // TimelineItem: those that the timeline has unfolded, by depth and then by time
} WindowBuilder;

static bool fold_into_window(void *data, const TimelineItem *item)
{
    WindowBuilder *builder = data;
    timeline_fold(builder->items, *item, builder->window.cell_ns);
    return true;
}

static bool keep_long_item(void *data, const TimelineItem *item)
{
    WindowBuilder *builder = data;
    if (!item->is_folded)
        g_array_append_vals(builder->long_items, item, 1);
    return true;
}

static int compare_items(const void *left, const void *right)
{
    const TimelineItem *a = left, *b = right;
    if (a->depth != b->depth)
        return sorted_compare(a->depth, b->depth);
    if (a->start != b->start)
        return sorted_compare(a->start, b->start);
    return sorted_compare(a->end, b->end);
}

typedef struct {
    const GArray *items;
    const TimelineItem *piece;
} PieceSearch;

static bool lies_before_piece(const void *data, size_t index)
{
    const PieceSearch *search = data;
    const TimelineItem *item = item_at(search->items, index), *piece = search->piece;
    if (item->depth != piece->depth)
        return item->depth < piece->depth;
    return item->end < piece->end;
}

// Whether a decoded item is one of the long items, or the piece of one that the decoded time contains.
static bool is_part_of_long_item(const WindowBuilder *builder, const TimelineItem *piece)
{
    const GArray *items = builder->long_items;
    size_t index =
        sorted_lower_bound(items->len, lies_before_piece, &(PieceSearch){.items = items, .piece = piece});
    if (index == items->len)
        return false;

    const TimelineItem *item = item_at(items, index);
    if (item->depth != piece->depth || item->kind != piece->kind || item->start > piece->start)
        return false;

    // An item of no duration at the very start or end may also lie beside the long item.
    if (piece->end == item->start)
        return position_equal(piece->call.from, item->call.from);
    if (piece->start == item->end)
        return position_equal(piece->call.to, item->call.to);
    return true;
}

static bool fold_decoded(void *data, const TimelineItem *item)
{
    WindowBuilder *builder = data;

    // The piece stands in unfolded, however short it is, so that its callees stay. It is dropped in the end.
    if (is_part_of_long_item(builder, item))
        g_array_append_vals(builder->items, item, 1);
    else if (touches(item, builder->window))
        timeline_fold(builder->items, *item, builder->window.cell_ns);
    return true;
}

// Joins rows of like items, such as 400 calls of one function, into one. This goes by the order of
// timeline_fold(), in which only items with the same caller are neighbours of the same depth.
static void join_neighbours(GArray *items, uint64_t cell_ns)
{
    TimelineItem *all = (TimelineItem *)items->data;
    guint kept = 0;
    for (guint i = 0; i < items->len; i++) {
        TimelineItem *last = kept > 0 ? &all[kept - 1] : NULL, *item = &all[i];
        bool is_next = last && last->is_folded && item->is_folded && last->depth == item->depth &&
                       item->start - last->end < cell_ns;
        if (is_next && (timeline_items_are_alike(last, item) || (last->is_mixed && item->is_mixed)))
            timeline_item_join(last, item);
        else
            all[kept++] = *item;
    }
    g_array_set_size(items, kept);
}

static bool include_gap(void *data, const TimelineItem *item)
{
    TimelineWindow *window = data;
    if (item->kind == ITEM_OFF_CPU || item->has_gap) {
        window->from = MIN(window->from, item->start - 1);
        window->to = MAX(window->to, item->end + 1);
    }
    return true;
}

// The time to decode for a window. With a margin of the resolution, each call that touches the window is
// either decoded whole, or long. A gap shows only between two pieces of code, which may lie beyond times off
// the CPU.
static TimelineWindow widen(const Timeline *timeline, TimelineWindow window)
{
    window.from -= MIN(window.from, timeline->resolution);
    window.to += MIN(timeline->resolution, END_OF_TIME - window.to);
    for (int round = 0; round < WIDENING_ROUNDS; round++)
        visit_window(timeline, window, include_gap, &window);
    return window;
}

static bool decode_window(WindowBuilder *builder, Session *session, const Selection *selection,
                          const Timeline *timeline, Progress *progress, GError **error)
{
    TimelineWindow window = builder->window;
    g_autoptr(GArray) long_items = new_items();
    builder->long_items = long_items;
    if (timeline)
        visit_window(timeline, window, keep_long_item, builder);
    g_array_sort(long_items, compare_items);

    TimelineWindow wide = timeline ? widen(timeline, window) : window;
    g_autoptr(Selection) decoded =
        timeline_select_window(session, selection, wide.thread, wide.from, wide.to);
    if (!timeline_follow(session, decoded, fold_decoded, builder, NULL, progress, error))
        return false;

    join_neighbours(builder->items, window.cell_ns);

    guint kept = 0;
    for (guint i = 0; i < builder->items->len; i++) {
        const TimelineItem *item = item_at(builder->items, i);
        if (item->is_folded || !is_part_of_long_item(builder, item))
            g_array_index(builder->items, TimelineItem, kept++) = *item;
    }
    g_array_set_size(builder->items, kept);
    g_array_append_vals(builder->items, long_items->data, long_items->len);
    return true;
}

GArray *timeline_window(Session *session, const Selection *selection, const Timeline *timeline,
                        TimelineWindow window, Progress *progress, GError **error)
{
    g_autoptr(GArray) items = new_items();
    WindowBuilder builder = {.window = window, .items = items};
    if (timeline && window.cell_ns >= timeline->resolution) {
        visit_window(timeline, window, fold_into_window, &builder);
        join_neighbours(items, window.cell_ns);
    } else if (!decode_window(&builder, session, selection, timeline, progress, error)) {
        return NULL;
    }

    g_array_sort(items, compare_items);
    return g_steal_pointer(&items);
}
