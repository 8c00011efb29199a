// Finds the next call of a function, for the search in a timeline.
#pragma once

#include "model/cursor/direction.h"
#include "model/timeline/timeline.h"

typedef struct {
    bool (*matches)(const char *name, const char *text);
    const char *text;
    Direction direction;
    uint32_t thread; // the search starts after, or before, this time of this thread
    uint64_t time;
} CallSearch;

// Searches the rest of the thread, then the timeline's other threads, and then the thread from its other end.
// `found->calls` is 0 if no call matches. Fails if cancelled.
bool timeline_search(Session *session, const Timeline *timeline, const CallSearch *search,
                     TimelineItem *found, Progress *progress, GError **error);
