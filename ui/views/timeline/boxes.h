// Draws timeline items: as boxes in a row of a chart, and in words.
#pragma once

#include "ui/views/timeline/state.h"

// The function of the item's longest member, "off CPU" or "gap".
const char *timeline_item_name(const TimelineView *view, const TimelineItem *item);

// `cursor` may be NULL.
void timeline_draw_row(const TimelineView *view, const Chart *chart, uint32_t depth,
                       const TimelineItem *cursor, Pen pen);
// Draws the facts of the item's longest member, which is the one that the keys act on.
void timeline_draw_facts(const TimelineView *view, const TimelineItem *item, Pen pen);
