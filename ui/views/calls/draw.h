// Draws the Calls view: its layout, and its lists of functions and of calls.
#pragma once

#include "ui/views/calls/state.h"

void calls_draw(void *data, Rect area);
