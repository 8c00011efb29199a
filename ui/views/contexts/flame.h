// The flame graph of the Contexts view. Callers are above their callees, as in the top-down tree, whose
// cursor it shares.
#pragma once

#include "ui/views/contexts/state.h"

// Scrolls to the cursor. If the cursor's node is too narrow for a box, zooms to its caller, or else to the
// node itself.
void flame_lay_out(Contexts *view, Rect area);
void flame_draw(const Contexts *view);

// Both return false for input that means nothing in the flame graph.
bool flame_act(Contexts *view, Action action);
bool flame_mouse(Contexts *view, const Mouse *mouse);
