// Draws the Contexts view: its two trees, and what surrounds them and the flame graph.
#pragma once

#include "ui/views/contexts/state.h"

void contexts_draw(void *data, Rect area);
