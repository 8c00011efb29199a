// A selected time begins and ends between two instructions of a thread, which a wait may hold far apart. This
// walk adds those two, so that the follower sees which calls are open in between:
//
//     selected time                    [                             )
//     thread         ... a b - - - - - - - - c d e f - - - - - - - - - - - g h ...
//     walk                 b                 c d e f                       g
//
// A thread that waits throughout the time has only `b` and `g`.
#pragma once

#include "model/pt/walk.h"

// One thread's instructions at the edges, as far as the walk has come. In the picture: `c`, `f` and `g`.
typedef struct {
    Position first, last, after;
    bool has_selected; // there are a `first` and a `last`
    bool has_after;
} ThreadEdges;

typedef struct {
    Session *session;
    const Selection *selection;
    ThreadEdges *threads; // by thread; all zeros before the walk
} TimeEdges;

// Gives a stack index to each thread that is alive as the selected time begins.
bool time_edges_index(const TimeEdges *time_edges, Progress *progress, GError **error);

// A FlowWalker's `walk`, whose `data` is the TimeEdges. It needs time_edges_index() first.
bool time_edges_walk(void *data, const Walk *walk, Progress *progress, GError **error);
