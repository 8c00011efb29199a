#include "model/timeline/item.h"

bool timeline_items_are_alike(const TimelineItem *a, const TimelineItem *b)
{
    return !a->is_mixed && !b->is_mixed && a->kind == b->kind && a->call.function == b->call.function;
}

void timeline_item_join(TimelineItem *item, const TimelineItem *later)
{
    item->is_mixed = !timeline_items_are_alike(item, later);
    item->has_gap |= later->has_gap;
    item->end = later->end;
    item->calls += later->calls;
    item->off_cpu += later->off_cpu;

    if (call_measure(&later->call, MEASURE_ELAPSED) > call_measure(&item->call, MEASURE_ELAPSED)) {
        item->call = later->call;
        item->kind = later->kind;
        item->cause = later->cause;
    }
}

// Folds an item into the first `*count` of `items`, which may become fewer. False if it must be appended.
static bool absorb(TimelineItem *items, guint *count, TimelineItem *item, uint64_t resolution)
{
    item->is_folded |= timeline_item_duration(item) < resolution;
    if (!item->is_folded)
        return false;

    // What the item contains lies directly before it, and is deeper.
    for (; *count > 0 && items[*count - 1].depth > item->depth; --*count)
        item->has_gap |= items[*count - 1].has_gap;

    // An item of the same depth directly before has the same caller.
    TimelineItem *last = *count > 0 ? &items[*count - 1] : NULL;
    bool joins =
        last && last->is_folded && last->depth == item->depth && item->start - last->start < resolution;
    if (joins)
        timeline_item_join(last, item);
    return joins;
}

void timeline_fold(GArray *items, TimelineItem item, uint64_t resolution)
{
    guint count = items->len;
    bool is_absorbed = absorb((TimelineItem *)items->data, &count, &item, resolution);
    if (count != items->len)
        g_array_set_size(items, count);
    if (!is_absorbed)
        g_array_append_val(items, item);
}

void timeline_fold_further(GArray *items, uint64_t resolution)
{
    TimelineItem *all = (TimelineItem *)items->data;
    guint kept = 0;
    for (guint i = 0; i < items->len; i++) {
        TimelineItem item = all[i];
        if (!absorb(all, &kept, &item, resolution))
            all[kept++] = item;
    }
    g_array_set_size(items, kept);
}
