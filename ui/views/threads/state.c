#include "ui/views/threads/state.h"

Label threads_lane_name(const Threads *view, const Lane *lane)
{
    if (lane->thread != NO_INDEX)
        return label_thread(schedule_thread(view->session->schedule, lane->thread));

    Label label;
    g_snprintf(label.text, sizeof label.text, "CPU %d", lane->cpu);
    return label;
}

void threads_pending_range(const Threads *view, uint64_t *from, uint64_t *to)
{
    const TimeAxis *axis = &view->axis;
    uint64_t last = MAX(view->range_anchor, axis->cursor);
    uint64_t rest_of_cell = axis->cell_ns - (last - axis->start) % axis->cell_ns;

    *from = MIN(view->range_anchor, axis->cursor);
    *to = last + MIN(rest_of_cell, END_OF_TIME - last);
}
