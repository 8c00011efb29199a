// Draws the Counters view.
#pragma once

#include "ui/shell/shell.h"

// A ViewType's `draw`. `data` is a CountersView.
void counters_draw(void *data, Rect area);
