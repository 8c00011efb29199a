// Real recordings for tests of the cursor, and their flow as walk_flow() gives it.
#pragma once

#include "model/cursor/cursor.h"

// `expression` is Python over tests/support/recordings.py, as in "named('per-cpu')".
Session *open_recorded(const char *expression);

uint32_t thread_named(const Session *session, const char *comm);

typedef struct {
    FlowPoint point;
    uint64_t address;
    uint32_t depth; // stubs included
    uint8_t kind;
} WalkedStep;

// All of a thread's steps (WalkedStep). It builds the thread's history.
GArray *walk_steps(Session *session, uint32_t thread);

static inline const WalkedStep *walked(const GArray *steps, size_t index)
{
    return &g_array_index(steps, WalkedStep, index);
}

Cursor cursor_on(Session *session, const WalkedStep *step);
void assert_cursor_on(const Cursor *cursor, const WalkedStep *step);

// Many short spans and executions.
#define CHOPPED_WORKERS "named('per-cpu', psb_period=256, time_slice=700)"
