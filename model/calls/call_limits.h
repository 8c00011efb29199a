// --depth and --min-duration, which thin out a list of calls. All zeros keep every call.
#pragma once

#include "model/calls/call.h"

typedef struct {
    uint64_t levels;       // how many levels of calls to keep; 0 for all
    uint64_t min_duration; // nanoseconds
} CallLimits;

// Fails if the limits need a clock that the trace lacks.
bool call_limits_check(CallLimits limits, const Session *session, GError **error);

// Counts the levels of the open calls. The callers that are already open at --from take up none, so the limit
// counts from a selected call. Start with all zeros.
typedef struct {
    uint32_t open;      // how many calls are open
    uint32_t uncounted; // how many of the outermost of them take up no level
} CallDepth;

// Returns the new call's depth, which is 0 for an outermost call.
uint32_t call_depth_enter(CallDepth *depth, const Selection *selection, const Call *call);
void call_depth_leave(CallDepth *depth);
// Whether the innermost open call lies within the limit.
bool call_depth_is_kept(const CallDepth *depth, CallLimits limits);
