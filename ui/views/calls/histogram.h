// Draws the histogram of the current function's calls.
#pragma once

#include "ui/views/calls/state.h"

void calls_draw_histogram(const Calls *view, Rect box);
