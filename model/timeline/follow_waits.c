#include "model/timeline/follow_waits.h"

#include "model/timeline/last_wait.h"
#include "model/timeline/time_cut.h"

// Stands between the follower and the watcher.
typedef struct {
    const CallWatcher *watcher;
    TimeCut *cut; // NULL if no time is selected
    LastWait last_wait;
    uint32_t hung_thread; // the last whose last wait has been passed on
} WaitRelay;

static void *find_tag(void *data, Place function)
{
    const WaitRelay *relay = data;
    return relay->watcher->tag(relay->watcher->data, function);
}

static void enter(void *data, void *tag, const Call *call)
{
    const WaitRelay *relay = data;
    if (relay->cut)
        time_cut_enter(relay->cut, tag, call);
    else
        relay->watcher->enter(relay->watcher->data, tag, call);
}

static void take_pause(void *data, Pause pause)
{
    const WaitRelay *relay = data;
    if (relay->cut)
        time_cut_pause(relay->cut, pause);
    else if (relay->watcher->pause)
        relay->watcher->pause(relay->watcher->data, pause);
}

static void take_gap(void *data, Pause time, GapCause cause)
{
    const WaitRelay *relay = data;
    if (relay->cut)
        time_cut_gap(relay->cut, time, cause);
    else if (relay->watcher->gap)
        relay->watcher->gap(relay->watcher->data, time, cause);
}

static bool pass_end(const WaitRelay *relay, void *tag, const Call *call)
{
    if (relay->cut)
        return time_cut_leave(relay->cut, tag, call);
    return relay->watcher->leave(relay->watcher->data, tag, call);
}

static bool leave(void *data, void *tag, const Call *call)
{
    WaitRelay *relay = data;
    if (call->ending != CALL_UNSEEN)
        return pass_end(relay, tag, call);

    Call longer = *call;
    if (last_wait_lengthen(&relay->last_wait, &longer) && relay->hung_thread != call->thread) {
        relay->hung_thread = call->thread;
        take_pause(relay, relay->last_wait.pause);
    }
    return pass_end(relay, tag, &longer);
}

bool calls_follow_with_waits(Session *session, const Selection *selection, const CallWatcher *watcher,
                             Notes *notes, Progress *progress, GError **error)
{
    WaitRelay relay = {
        .watcher = watcher,
        .last_wait = {.session = session, .selection = selection, .progress = progress, .thread = NO_INDEX},
        .hung_thread = NO_INDEX,
    };
    CallWatcher relayed = {.data = &relay,
                           .tag = find_tag,
                           .enter = enter,
                           .leave = leave,
                           .pause = take_pause,
                           .gap = take_gap,
                           .with_system_calls = watcher->with_system_calls};
    bool is_all_time = selection->from_time == NO_TIME && selection->to_time == END_OF_TIME;
    if (is_all_time || selection->from_time == selection->to_time)
        return calls_follow(session, selection, &relayed, notes, progress, error);

    g_autofree ThreadEdges *threads = g_new0(ThreadEdges, session->schedule->threads->len);
    TimeEdges time_edges = {.session = session, .selection = selection, .threads = threads};
    g_autoptr(TimeCut) cut = time_cut_new(&time_edges, watcher);
    relay.cut = cut;
    return calls_check_source(session, selection, error) && time_edges_index(&time_edges, progress, error) &&
           calls_follow_walker(session, selection,
                               &(FlowWalker){.walk = time_edges_walk, .data = &time_edges}, &relayed, notes,
                               progress, error);
}
