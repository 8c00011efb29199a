#include "record/pack/marks.h"

static Mark *mark_at(const MarkQueue *queue, guint index)
{
    return &g_array_index(queue->marks, Mark, index);
}

void marks_init(MarkQueue *queue)
{
    *queue = (MarkQueue){.marks = g_array_new(false, false, sizeof(Mark))};
}

void marks_clear(MarkQueue *queue)
{
    g_array_unref(queue->marks);
}

static guint first_after(const MarkQueue *queue, uint64_t tsc)
{
    guint low = queue->first, high = queue->marks->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (mark_at(queue, middle)->tsc > tsc)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void marks_add(MarkQueue *queue, Mark mark)
{
    g_array_insert_val(queue->marks, first_after(queue, mark.tsc), mark);
}

static GArray *copy_range(const MarkQueue *queue, guint first, guint end)
{
    GArray *copy = g_array_new(false, false, sizeof(Mark));
    return first < end ? g_array_append_vals(copy, mark_at(queue, first), end - first) : copy;
}

GArray *marks_copy(const MarkQueue *queue, uint64_t from, uint64_t until)
{
    return copy_range(queue, first_after(queue, from), first_after(queue, until));
}

// The rest moves down only once half is gone, so that a long queue is not moved for each piece.
static void remove_before(MarkQueue *queue, guint index)
{
    queue->first = index;
    if (queue->first > queue->marks->len / 2) {
        g_array_remove_range(queue->marks, 0, queue->first);
        queue->first = 0;
    }
}

GArray *marks_take(MarkQueue *queue, uint64_t until)
{
    guint end = first_after(queue, until);
    GArray *taken = copy_range(queue, queue->first, end);
    remove_before(queue, end);
    return taken;
}

void marks_forget(MarkQueue *queue, uint64_t tsc)
{
    guint end = first_after(queue, tsc);
    while (end > queue->first && mark_at(queue, end - 1)->is_code)
        end--;
    if (end > queue->first)
        remove_before(queue, end - 1);
}
