#include "model/timeline/time_cut.h"

// A call that began before the selected time. The watcher hears of it only once it is known to last into
// that time.
typedef struct {
    void *tag;
    Call call;
} EarlyCall;

struct TimeCut {
    const TimeEdges *time_edges;
    const CallWatcher *watcher;
    uint64_t from, to;

    GArray *early;          // EarlyCall, outermost first. All other open calls are their callees.
    GArray *off_cpu_before; // uint64_t, for each call that the watcher has open: `off_cpu` at its start
    uint64_t off_cpu;       // the sum of the pauses so far, within the selected time
};

TimeCut *time_cut_new(const TimeEdges *time_edges, const CallWatcher *watcher)
{
    TimeCut *cut = g_new(TimeCut, 1);
    *cut = (TimeCut){.time_edges = time_edges,
                     .watcher = watcher,
                     .from = time_edges->selection->from_time,
                     .to = time_edges->selection->to_time,
                     .early = g_array_new(false, false, sizeof(EarlyCall)),
                     .off_cpu_before = g_array_new(false, false, sizeof(uint64_t))};
    return cut;
}

void time_cut_free(TimeCut *cut)
{
    if (!cut)
        return;
    g_array_unref(cut->early);
    g_array_unref(cut->off_cpu_before);
    g_free(cut);
}

static void pass_start(TimeCut *cut, void *tag, const Call *call)
{
    g_array_append_val(cut->off_cpu_before, cut->off_cpu);
    cut->watcher->enter(cut->watcher->data, tag, call);
}

// Something happens within the selected time, so the early calls that are still open last into it.
static void pass_early_calls(TimeCut *cut)
{
    if (cut->early->len == 0)
        return;

    for (guint i = 0; i < cut->early->len; i++) {
        EarlyCall *early = &g_array_index(cut->early, EarlyCall, i);
        early->call.start = cut->from;
        early->call.has_start = early->call.is_resumed = false;
        pass_start(cut, early->tag, &early->call);
    }
    g_array_set_size(cut->early, 0);
}

void time_cut_enter(TimeCut *cut, void *tag, const Call *call)
{
    if (call->start < cut->from) {
        g_array_append_vals(cut->early, &(EarlyCall){.tag = tag, .call = *call}, 1);
    } else if (call->start < cut->to) {
        pass_early_calls(cut);
        pass_start(cut, tag, call);
    }
}

// A call that runs no instruction in the selected time keeps the position at which it waits.
static Call part_in_time(const TimeCut *cut, const Call *call, uint64_t off_cpu)
{
    const ThreadEdges *edges = &cut->time_edges->threads[call->thread];
    bool is_early = call->start < cut->from;
    bool runs_after = edges->has_after && position_equal(call->to, edges->after);
    bool is_late = runs_after || call->end > cut->to;
    Call part = *call;
    if (!is_early && !is_late)
        return part;

    part.instructions -= (uint64_t)is_early + runs_after;
    if (is_early) {
        part.start = cut->from;
        part.start_error = 0;
        part.has_start = part.is_resumed = false;
        if (part.instructions > 0)
            part.from = edges->first;
    }
    if (is_late) {
        part.ending = CALL_UNSEEN;
        part.parks = false;
    }
    if (runs_after)
        part.to = part.instructions > 0 ? edges->last : part.from;

    part.end = CLAMP(call->end, part.start, cut->to);
    part.in_recorder = session_time_in_recorder(cut->time_edges->session, call->thread, part.start, part.end);
    part.off_cpu = off_cpu;
    return part;
}

bool time_cut_leave(TimeCut *cut, void *tag, const Call *call)
{
    if (call->start >= cut->to)
        return true;

    // An early call's first instruction is the one before the selected time.
    if (cut->early->len > 0 && call->end <= cut->from && call->instructions == 1) {
        g_array_set_size(cut->early, cut->early->len - 1);
        return true;
    }

    pass_early_calls(cut);
    guint level = cut->off_cpu_before->len - 1;
    Call part = part_in_time(cut, call, cut->off_cpu - g_array_index(cut->off_cpu_before, uint64_t, level));
    g_array_set_size(cut->off_cpu_before, level);
    return cut->watcher->leave(cut->watcher->data, tag, &part);
}

// False if the interval lies outside the selected time.
static bool cut_interval(TimeCut *cut, Pause *time)
{
    if (time->from >= cut->to || (time->from < cut->from && time->to <= cut->from))
        return false;

    time->from = MAX(time->from, cut->from);
    time->to = MIN(time->to, cut->to);
    pass_early_calls(cut);
    return true;
}

void time_cut_pause(TimeCut *cut, Pause pause)
{
    if (!cut_interval(cut, &pause))
        return;

    cut->off_cpu += pause_length(cut->time_edges->session, pause.thread, pause);
    if (cut->watcher->pause)
        cut->watcher->pause(cut->watcher->data, pause);
}

void time_cut_gap(TimeCut *cut, Pause time, GapCause cause)
{
    if (cut_interval(cut, &time) && cut->watcher->gap)
        cut->watcher->gap(cut->watcher->data, time, cause);
}
