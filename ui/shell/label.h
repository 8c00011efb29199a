// Times and threads as the explorer names them; model/text/quantity.h has the plain numbers. A label is a
// value: use `label_thread(thread).text` within one expression.
#pragma once

#include "model/session/session.h"
#include "ui/shell/canvas.h"

typedef struct {
    char text[96];
} Label;

// From the start of the trace, as +412.7 us, with the digits that tell times `resolution_ns` apart.
// NO_TIME and END_OF_TIME give "?".
Label label_time(const Session *session, uint64_t time, uint64_t resolution_ns);
// "shop 4001", or "CPU 2, no owner" for flow that nobody owns.
Label label_thread(const Thread *thread);

// Draws "CAUSE: COUNT". Where room is short, the cause is cut and the count stays.
void label_draw_note(Pen *pen, const Note *note);
