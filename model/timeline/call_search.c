#include "model/timeline/call_search.h"

#include "model/stacks/overloads.h"
#include "model/timeline/follow_items.h"

typedef struct {
    const Image *image;
    const CallSearch *search;
    GHashTable *answers; // function -> whether its name matches
    bool is_cut;         // the searched time starts within the thread
    TimelineItem *found;
} CallSearcher;

static bool function_matches(CallSearcher *searcher, Place function)
{
    void *answer;
    if (!g_hash_table_lookup_extended(searcher->answers, GSIZE_TO_POINTER(function), NULL, &answer)) {
        const CallSearch *search = searcher->search;
        answer = GINT_TO_POINTER(search->matches(overload_label(searcher->image, function), search->text));
        g_hash_table_insert(searcher->answers, GSIZE_TO_POINTER(function), answer);
    }
    return answer != NULL;
}

// Forwards, the first match to end counts; backwards, the last to start.
static bool try_item(void *data, const TimelineItem *item)
{
    CallSearcher *searcher = data;
    bool started_earlier = searcher->is_cut && !item->call.has_start;
    if (item->kind != ITEM_CALL || started_earlier || !function_matches(searcher, item->call.function))
        return true;

    if (searcher->found->calls == 0 || item->start >= searcher->found->start)
        *searcher->found = *item;
    return searcher->search->direction == BACKWARDS;
}

static bool search_time(CallSearcher *searcher, Session *session, const Timeline *timeline,
                        TimelineWindow window, Progress *progress, GError **error)
{
    g_autoptr(Selection) selection =
        timeline_select_window(session, timeline->selection, window.thread, window.from, window.to);
    searcher->is_cut = window.from != NO_TIME;
    return timeline_follow(session, selection, try_item, searcher, NULL, progress, error);
}

bool timeline_search(Session *session, const Timeline *timeline, const CallSearch *search,
                     TimelineItem *found, Progress *progress, GError **error)
{
    *found = (TimelineItem){0};
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    CallSearcher searcher = {.image = session->image, .search = search, .answers = answers, .found = found};

    TimelineWindow rest = {.thread = search->thread, .from = NO_TIME, .to = search->time};
    if (search->direction == FORWARDS)
        rest = (TimelineWindow){.thread = search->thread, .from = search->time + 1, .to = END_OF_TIME};
    if (!search_time(&searcher, session, timeline, rest, progress, error))
        return false;

    uint32_t count = timeline->thread_count;
    for (uint32_t step = 1; step <= count && found->calls == 0; step++) {
        uint32_t thread = (search->thread + (search->direction == FORWARDS ? step : count - step)) % count;
        TimelineWindow whole = {.thread = thread, .from = NO_TIME, .to = END_OF_TIME};
        if (timeline->items[thread] && !search_time(&searcher, session, timeline, whole, progress, error))
            return false;
    }
    return true;
}
