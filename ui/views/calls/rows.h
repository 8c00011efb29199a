// Draws calls of the current function as rows, in the list of the slowest and above a comparison.
#pragma once

#include "ui/views/calls/state.h"

void calls_draw_call_headings(const Calls *view, Pen pen);
void calls_draw_call(const Calls *view, const Call *call, Pen *pen);
// The call that the others are compared with.
void calls_draw_baseline(const Calls *view, const Call *call, Pen pen);
