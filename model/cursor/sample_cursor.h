// The counterpart of Cursor for samples: a position among one thread's selected samples, and within one
// sample on an instruction that its branch stack spans. Moving unwinds samples, so do it on a worker.
#pragma once

#include "model/cursor/cursor_search.h"
#include "model/samples/sample_flow.h"

// An instruction that the sample knows to have run.
typedef struct {
    Step step;
    ContextId context;
    const SampleRange *range; // NULL for the sampled instruction, which comes last
} SampleStep;

// Samples are named by their index in the recording. Callers read the fields, and may set `step`.
typedef struct {
    Session *session;
    const Selection *selection;
    Granularity granularity;
    SampleReader *reader;

    uint32_t thread, event;
    GArray *samples;       // size_t, rising: the selected samples of that thread and event
    unsigned list_version; // rises whenever `samples` is listed anew

    size_t sample;
    SampleFlow *flow;      // of `sample`; NULL until the cursor is put somewhere
    GArray *steps;         // SampleStep, oldest first; not empty
    GArray *row_starts;    // size_t: each row's first step, then the number of steps
    unsigned rows_version; // rises whenever the rows get other numbers
    size_t step;
} SampleCursor;

// The selection must outlive the cursor, or last until the next sample_cursor_configure().
SampleCursor *sample_cursor_new(Session *session, const Selection *selection, Granularity granularity);
void sample_cursor_free(SampleCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleCursor, sample_cursor_free)

// The cursor stays on its step, even if that sample is no longer selected.
void sample_cursor_configure(SampleCursor *cursor, const Selection *selection, Granularity granularity);

// Each function that moves the cursor and returns false has left it where it was.

// To the newest step of any sample, selected or not.
void sample_cursor_open(SampleCursor *cursor, size_t sample);
// To the thread's first selected sample of the event at or after `time`, or else its last.
bool sample_cursor_go_to_time(SampleCursor *cursor, uint32_t thread, uint32_t event, uint64_t time);

// The functions below need a cursor that is somewhere.

// To a run of the instruction at `place` within the sample: 1 is the oldest, and 0 does not move.
void sample_cursor_go_to_occurrence(SampleCursor *cursor, Place place, size_t occurrence);
// To the thread's last or first selected sample.
bool sample_cursor_go_to_end(SampleCursor *cursor, Direction direction);
bool sample_cursor_step_sample(SampleCursor *cursor, Direction direction);
// Stops at the sample's first or last row. Only a step from there leads into another sample.
void sample_cursor_step_rows(SampleCursor *cursor, int rows);
// To the sample's nearest row that is no deeper in the stack than `depth`.
bool sample_cursor_rise_to(SampleCursor *cursor, int64_t depth, Direction direction);
// To the nearest step at which a match begins, in this sample or another. False also if cancelled.
bool sample_cursor_search(SampleCursor *cursor, const Query *query, Direction direction, Progress *progress);

// The frames (Frame) at the cursor, outermost first. `is_partial` tells that outer callers are unknown.
GArray *sample_cursor_stack(const SampleCursor *cursor, bool *is_partial);

// The row that contains the cursor's step.
int sample_cursor_row(const SampleCursor *cursor);
// How many of the listed samples come before this one, which need not be among them.
size_t sample_cursor_rank(const SampleCursor *cursor, size_t sample);

static inline size_t sample_cursor_listed(const SampleCursor *cursor, size_t rank)
{
    return g_array_index(cursor->samples, size_t, rank);
}

static inline const SampleStep *sample_cursor_step_at(const SampleCursor *cursor, size_t index)
{
    return &g_array_index(cursor->steps, SampleStep, index);
}

static inline size_t sample_cursor_row_start(const SampleCursor *cursor, int row)
{
    return g_array_index(cursor->row_starts, size_t, row);
}

static inline int sample_cursor_row_count(const SampleCursor *cursor)
{
    return (int)cursor->row_starts->len - 1;
}
