#include "model/timeline/follow_items.h"

#include "model/calls/clock.h"
#include "model/timeline/follow_waits.h"

typedef struct {
    const Session *session;
    TimelineVisitor *visit;
    void *data;
    bool knows_off_cpu, has_stopped;

    uint32_t depth;   // how many calls are open
    uint32_t thread;  // of the last event
    uint64_t reached; // the time of the last event
} ItemFollower;

static void *tag_all(void *follower, G_GNUC_UNUSED Place function)
{
    return follower;
}

static void reach(ItemFollower *follower, uint32_t thread, uint64_t time)
{
    follower->reached = thread == follower->thread ? MAX(follower->reached, time) : time;
    follower->thread = thread;
}

static void emit(ItemFollower *follower, TimelineItem *item)
{
    // Flow from before the first timestamp lies at the start of the trace.
    item->call.start = MAX(item->call.start, follower->session->start_time);
    item->call.end = MAX(item->call.end, item->call.start);

    // A call that broke off ends at its last instruction, but may contain a later time off the CPU.
    reach(follower, item->call.thread, item->call.end);
    item->start = item->call.start;
    item->end = follower->reached;
    item->off_cpu = item->call.off_cpu;
    item->depth = follower->depth;

    if (!follower->has_stopped)
        follower->has_stopped = !follower->visit(follower->data, item);
}

static void enter(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    ItemFollower *follower = data;
    reach(follower, call->thread, call->start);
    follower->depth++;
}

// The member for a pause or a gap. It gives way to a call that ended within its time.
static Call interval_of(ItemFollower *follower, Pause time)
{
    reach(follower, time.thread, time.from);
    return (Call){.start = follower->reached, .end = MAX(time.to, follower->reached), .thread = time.thread};
}

static void take_pause(void *data, Pause pause)
{
    ItemFollower *follower = data;
    if (!follower->knows_off_cpu)
        return;

    TimelineItem item = {.call = interval_of(follower, pause), .kind = ITEM_OFF_CPU};
    item.call.in_recorder =
        session_time_in_recorder(follower->session, pause.thread, item.call.start, item.call.end);
    item.call.off_cpu = call_measure(&item.call, MEASURE_ELAPSED);
    emit(follower, &item);
}

static bool leave(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    ItemFollower *follower = data;
    TimelineItem item = {.call = *call, .calls = 1, .kind = ITEM_CALL};
    follower->depth--;
    emit(follower, &item);
    return !follower->has_stopped;
}

static void take_gap(void *data, Pause time, GapCause cause)
{
    emit(data,
         &(TimelineItem){.call = interval_of(data, time), .kind = ITEM_GAP, .cause = cause, .has_gap = true});
}

bool timeline_follow(Session *session, const Selection *selection, TimelineVisitor *visit, void *data,
                     Notes *notes, Progress *progress, GError **error)
{
    ItemFollower follower = {
        .visit = visit,
        .data = data,
        .knows_off_cpu = call_clock(session).knows_off_cpu,
        .session = session,
        .thread = NO_INDEX,
    };
    CallWatcher watcher = {
        .data = &follower,
        .tag = tag_all,
        .enter = enter,
        .leave = leave,
        .pause = take_pause,
        .gap = take_gap,
        .with_system_calls = true,
    };
    g_autoptr(Notes) unwanted = notes_new();
    return calls_follow_with_waits(session, selection, &watcher, notes ? notes : unwanted, progress, error);
}

Selection *timeline_select_window(const Session *session, const Selection *base, uint32_t thread,
                                  uint64_t from, uint64_t to)
{
    Selection *selection = selection_copy(base);
    selection->from_time = from;
    selection->to_time = to;

    // A thread without a tid of its own can be told from others only by its executions.
    const Thread *owner = schedule_thread(session->schedule, thread);
    g_array_set_size(selection->tids, 0);
    if (owner->tid > 0) {
        g_array_append_val(selection->tids, owner->tid);
        return selection;
    }
    for (guint rank = 0; rank < owner->executions->len; rank++) {
        uint32_t index = g_array_index(owner->executions, uint32_t, rank);
        const Execution *execution = schedule_execution(session->schedule, index);
        if ((execution->start < to && execution->end >= from) || rank == 0)
            g_array_append_val(selection->executions, index);
    }
    return selection;
}
