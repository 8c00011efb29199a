// Fills in the snapshot for a position in a thread's PT flow.
#pragma once

#include "model/cursor/cursor_listing.h"
#include "ui/views/flow/stepper.h"

// Adds the rows that the listing has within `reach` of the cursor's. If `range_start` is set, those from
// there to the cursor show as selected.
void trace_rows_add(const StepperContext *shared, const Cursor *cursor, const Listing *listing,
                    int cursor_row, int reach, const Bookmark *range_start);

// Sets the status line, and the cursor's place in the lane.
void trace_rows_set_status(const StepperContext *shared, const Cursor *cursor);

// How much of each part of the trace's time the thread ran, from 0 to 1.
void trace_rows_measure_lane(const Session *session, uint32_t thread, float lane[LANE_SLOTS]);
