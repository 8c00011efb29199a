// Draws one call beside a typical call of the same function.
#pragma once

#include "ui/views/calls/state.h"

void calls_draw_comparison(Calls *view, Rect area);
