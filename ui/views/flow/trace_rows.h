// Fills in the stage's scene for a place in a thread's traced flow.
#pragma once

#include "model/cursor/cursor_listing.h"
#include "ui/views/flow/stepper.h"

// Adds the rows that the listing has within `reach` of the cursor's. If `range_start` is set, those from
// there to the cursor show as selected.
void trace_rows_add(const StepperContext *shared, const Cursor *cursor, const Listing *listing,
                    int cursor_row, int reach, const Bookmark *range_start);

void trace_rows_set_status(const StepperContext *shared, const Cursor *cursor);

void trace_rows_measure_lane(const Session *session, uint32_t thread, float lane[LANE_SLOTS]);
