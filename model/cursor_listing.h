// The rows around a cursor, one for each step, read outwards as far as they are asked for.
// One thread at a time may use a listing, and that should be a worker.
#pragma once

#include "model/cursor.h"

typedef struct {
    Step first, last;
} Row;

typedef struct Listing Listing;

// Row 0 holds the cursor's step, earlier rows have negative numbers, and a row keeps its number.
Listing *listing_new(const Cursor *cursor);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// Reads up to the row. False if the flow ends before it, or if cancelled.
bool listing_reach(Listing *listing, int number, Progress *progress);

// NULL if it has not been read. The pointer holds until the listing next changes.
const Row *listing_row(const Listing *listing, int number);
// Whether no flow lies beyond the rows that have been read.
bool listing_has_ended(const Listing *listing, Direction direction);
