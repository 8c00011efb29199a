// Weighs the contexts of PT flow by time: on the CPU, off it, or both.
#pragma once

#include "model/contexts/context_counts.h"

// Whether the recording can tell time in this unit. If not, the error says what to record.
bool count_time_check(const Session *session, WeightUnit unit, GError **error);

// Fills empty counts with nanoseconds in `scope->unit`. The caller applies the selection's context patterns.
bool count_time(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
                Progress *progress, GError **error);
