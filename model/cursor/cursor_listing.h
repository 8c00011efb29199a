// The rows around a cursor, read outwards as far as they are asked for. Where a loop repeats the same rows,
// the nearest iteration is listed, and one more row, the fold, stands for all the others. One thread at a
// time may use a listing, and that should be a worker.
#pragma once

#include "model/cursor/cursor.h"

typedef struct {
    Step first, last;
    uint64_t instructions, events;
    uint64_t iterations; // not 0 for a fold: how often the loop ran, the listed iteration included
    uint32_t body_rows;  // rows per iteration; not 0 for a fold and for its listed iteration
    bool is_open;        // a fold that has not been counted to its end
    bool is_cut;         // a very long row, which goes on in the row beside it
} Row;

typedef struct Listing Listing;

// Row 0 contains the cursor's step, earlier rows have negative numbers, and a row keeps its number.
Listing *listing_new(const Cursor *cursor, Granularity granularity, bool folds_loops);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// Reads towards a row at a bounded cost, which may not be enough.
void listing_look_at(Listing *listing, int number, Progress *progress);
// Reads the row whole, whatever that takes. False if the flow ends before it, or if cancelled.
bool listing_reach(Listing *listing, int number, Progress *progress);

// NULL if the row has not been read. The pointer is valid until the listing next changes.
const Row *listing_row(const Listing *listing, int number);
// Whether no flow lies beyond the rows that have been read.
bool listing_has_ended(const Listing *listing, Direction direction);

// Finds the row that shows this step. A fold shows only its first step.
bool listing_find(const Listing *listing, FlowPoint point, int *number);

// Lists a fold's iterations in its place, which gives the rows beyond it other numbers.
void listing_unfold(Listing *listing, int number);
