// The part of a recording that a question is about. What is selected must meet every field's condition.
#pragma once

#include "model/session/position.h"
#include "model/session/schedule.h"

typedef struct {
    // No list is NULL; an empty list selects everything.
    GArray *pids, *tids, *cpus; // int32_t
    GArray *executions;         // uint32_t indexes into the schedule
    GPtrArray *contexts;        // char *: patterns as --context takes them; any one must match

    uint64_t from_time, to_time; // half-open; NO_TIME and END_OF_TIME leave an end open
    bool has_from, has_to;
    Position from, to;       // both ends are included
    char *event;             // NULL for the default source
    bool pids_pick_mappings; // the samples have no pid, so `pids` leaves none of them out

    // char *: patterns as --hide takes them. They leave no work out, but only frames; see
    // model/stacks/hiding.h.
    GPtrArray *hidden;
} Selection;

// Selects everything.
Selection *selection_new(void);
// Selects everything, and hides the frames that `selection` hides.
Selection *selection_new_like(const Selection *selection);
Selection *selection_copy(const Selection *selection);
// A copy without the time range.
Selection *selection_at_any_time(const Selection *selection);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

// The order within a list does not matter.
bool selection_equal(const Selection *a, const Selection *b);
// Hidden frames do not matter here.
bool selection_is_everything(const Selection *selection);

// Whether one of the id lists selects `id`.
bool selection_list_has(const GArray *ids, int32_t id);

// Tests the ids, the CPU, and whether the execution overlaps the time range; not positions or contexts.
bool selection_has_execution(const Selection *selection, const Schedule *schedule, uint32_t index);
// Tests everything but the event and contexts. Positions name PT flow, so they select no sample.
bool selection_has_sample(const Selection *selection, const Schedule *schedule, const SampleRef *sample);
