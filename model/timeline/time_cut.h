// Cuts calls, pauses and gaps to the selected time, on their way from the follower to a watcher. The flow
// must be that of time_edges_walk(). A call that reaches beyond the time loses its start or its end, and the
// instruction that the walk added there.
#pragma once

#include "model/calls/call_watcher.h"
#include "model/timeline/time_edges.h"

typedef struct TimeCut TimeCut;

// Both arguments must outlive the cut. The watcher must have `enter`.
TimeCut *time_cut_new(const TimeEdges *time_edges, const CallWatcher *watcher);
void time_cut_free(TimeCut *cut);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeCut, time_cut_free)

// These take what a CallWatcher's callbacks get.
void time_cut_enter(TimeCut *cut, void *tag, const Call *call);
bool time_cut_leave(TimeCut *cut, void *tag, const Call *call);
void time_cut_pause(TimeCut *cut, Pause pause);
void time_cut_gap(TimeCut *cut, Pause time, GapCause cause);
