#include "ui/views/flow/stack_rows.h"

#include <string.h>

#define LONGEST_CYCLE 4 // functions
#define LEAST_REPEATS 3

// How often the `length` frames from `first` on occur in a row.
static size_t count_repeats(const FlowSnapshot *snapshot, size_t first, size_t length)
{
    size_t end = first + length;
    while (end < snapshot->stack->len && strcmp(frame_label(snapshot_frame(snapshot, end)),
                                                frame_label(snapshot_frame(snapshot, end - length))) == 0)
        end++;
    return (end - first) / length;
}

void stack_rows_make(GArray *rows, const FlowSnapshot *snapshot, size_t height)
{
    size_t count = snapshot->stack->len;
    g_array_set_size(rows, 0);
    for (size_t first = 0; first < count;) {
        size_t length = 1, repeats = 1;
        for (size_t tried = 1; count > height && tried <= LONGEST_CYCLE && repeats == 1; tried++) {
            size_t found = count_repeats(snapshot, first, tried);
            if (found >= LEAST_REPEATS) {
                length = tried;
                repeats = found;
            }
        }

        for (size_t i = 0; i < length; i++)
            g_array_append_vals(rows, &(StackRow){.frame = first + i, .repeats = repeats}, 1);
        first += length * repeats;
    }
}

size_t stack_rows_find(const GArray *rows, size_t frame)
{
    size_t row = 0;
    while (row + 1 < rows->len && g_array_index(rows, StackRow, row + 1).frame <= frame)
        row++;
    return row;
}
