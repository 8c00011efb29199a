// Draws the Timeline view: a ruler, a flame chart for each thread in sight, and the facts of the cursor's
// item.
#pragma once

#include "ui/views/timeline/state.h"

void timeline_view_draw(void *data, Rect area);
