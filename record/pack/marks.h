// A thread's marks, in order of time, from when they are known until the piece around them is packed.
#pragma once

#include "record/pack/piece.h"

typedef struct {
    GArray *marks; // Mark
    guint first;   // those before it have been taken
} MarkQueue;

void marks_init(MarkQueue *queue);
void marks_clear(MarkQueue *queue);

static inline guint marks_count(const MarkQueue *queue)
{
    return queue->marks->len - queue->first;
}

// Marks may come somewhat out of order.
void marks_add(MarkQueue *queue, Mark mark);

// A copy of those after `from`, up to and with `until`.
GArray *marks_copy(const MarkQueue *queue, uint64_t from, uint64_t until);
// Removes and returns those up to and with `until`.
GArray *marks_take(MarkQueue *queue, uint64_t until);
// Removes those before `tsc`, but for the last switch, which tells the thread's CPU.
void marks_forget(MarkQueue *queue, uint64_t tsc);
