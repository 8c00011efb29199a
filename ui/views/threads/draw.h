// Draws the Threads view.
#pragma once

#include "ui/views/threads/state.h"

void threads_draw(void *data, Rect area);
