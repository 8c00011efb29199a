// Visits the selected flow thread by thread, each thread's spans in the order in which they ran.
#pragma once

#include "model/pt/flow_range.h"

typedef struct {
    bool needs_stacks; // indexes the stacks first, and decodes ahead on all cores; otherwise spans may be
                       // partial
    bool backwards;    // the last thread's last slice first. Decodes only as far as the visitor asks.
    SpanDetail detail; // the least that the visitor needs
    // Called on any thread, one call at a time. False ends the walk, which still succeeds.
    bool (*visit)(void *data, const Slice *slice);
    void *data;
} Walk;

// Fails if cancelled, or if the selection's positions are in different threads or in the wrong order.
bool walk_flow(Session *session, const Selection *selection, const Walk *walk, Progress *progress,
               GError **error);

// The range's threads (uint32_t) in the order of a forward walk: those of unowned flow come first.
GArray *walk_order_threads(const FlowRange *flow_range);

// A forward walk with stacks, in which each thread has a visitor of its own. Short threads are then visited
// on all cores at once, where walk_flow() would only decode them there.
typedef struct {
    SpanDetail detail;
    void *data;

    // These run on any thread. For one visitor, they come one at a time.
    void *(*begin)(void *data, uint32_t thread);      // returns the visitor
    bool (*visit)(void *visitor, const Slice *slice); // false ends the thread's walk
    void *(*end)(void *visitor);                      // frees the visitor, and returns its result

    // Owns the result. It runs one call at a time, in the order of the threads.
    void (*take)(void *data, void *result);
    GDestroyNotify discard; // frees a result that is not taken
} ThreadWalk;

// Every thread with a selected execution gets a visitor. Fails as walk_flow() does.
bool walk_threads(Session *session, const Selection *selection, const ThreadWalk *walk, Progress *progress,
                  GError **error);
