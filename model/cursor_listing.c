#include "model/cursor_listing.h"

// The rows on one side of the start.
typedef struct {
    GArray *rows;  // Row, nearest first
    Cursor cursor; // on the last step that was read
    bool has_ended;
} Side;

struct Listing {
    Side before, after;
};

static void side_init(Side *side, const Cursor *cursor)
{
    *side = (Side){.rows = g_array_new(false, false, sizeof(Row))};
    cursor_assign(&side->cursor, cursor);
}

static void side_clear(Side *side)
{
    g_array_unref(side->rows);
    cursor_clear(&side->cursor);
}

static void list_step(Side *side)
{
    Step step = cursor_read(&side->cursor);
    g_array_append_val(side->rows, ((Row){step, step}));
}

Listing *listing_new(const Cursor *cursor)
{
    Listing *listing = g_new(Listing, 1);
    side_init(&listing->before, cursor);
    side_init(&listing->after, cursor);
    list_step(&listing->after);
    return listing;
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    side_clear(&listing->before);
    side_clear(&listing->after);
    g_free(listing);
}

static size_t index_of(int number)
{
    return (size_t)(number < 0 ? -number - 1 : number);
}

bool listing_reach(Listing *listing, int number, Progress *progress)
{
    Side *side = number < 0 ? &listing->before : &listing->after;
    while (index_of(number) >= side->rows->len) {
        if (side->has_ended || !cursor_advance(&side->cursor, number < 0 ? BACKWARDS : FORWARDS, progress)) {
            side->has_ended |= progress_check(progress, NULL);
            return false;
        }
        list_step(side);
    }
    return true;
}

const Row *listing_row(const Listing *listing, int number)
{
    const GArray *rows = number < 0 ? listing->before.rows : listing->after.rows;
    return index_of(number) < rows->len ? &g_array_index(rows, Row, index_of(number)) : NULL;
}

bool listing_has_ended(const Listing *listing, Direction direction)
{
    return direction == FORWARDS ? listing->after.has_ended : listing->before.has_ended;
}
