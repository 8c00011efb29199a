// Draws a snapshot: the thread's lane over the panes of flow, stack and source.
#pragma once

#include "ui/shell/list.h"
#include "ui/views/flow/snapshot.h"

// What lasts from one snapshot to the next. Start with all zeros.
typedef struct {
    bool stack_has_focus, is_wide;
    int shift;          // cells that the text of flow and stack is scrolled to the left
    int cursor_y;       // in the flow pane
    GArray *stack_rows; // StackRow, as last drawn
    List stack;

    // As last drawn.
    Rect flow, lane;
    int top_line;
    int overflow; // the most cells by which a line was too long
} Panes;

void panes_draw(Panes *panes, const FlowSnapshot *snapshot, const Session *session, Rect area);

// Scrolls no more than it must to go from one snapshot to the next. `old` may be NULL.
void panes_follow(Panes *panes, const FlowSnapshot *old, const FlowSnapshot *snapshot);

// NULL if the flow pane has no line there.
const FlowLine *panes_line_at(const Panes *panes, const FlowSnapshot *snapshot, int x, int y);
