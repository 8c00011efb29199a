#include "model/calls/selected_range.h"

#include "model/calls/follow.h"
#include "model/pt/flow_range.h"
#include "model/pt/system_call_number.h"

typedef struct {
    const Selection *selection;
    SelectedRange *range;
} CallFinder;

static void *tag_all(void *finder, G_GNUC_UNUSED Place function)
{
    return finder;
}

// Ends the work with the call that begins at --from.
static bool try_call(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    CallFinder *finder = data;
    if (!call->has_start || !position_equal(call->from, finder->selection->from))
        return true;

    finder->range->is_call = call_is_whole(call) && position_equal(call->to, finder->selection->to);
    finder->range->call = *call;
    return false;
}

static const Run *run_at(const Span *span, Position position)
{
    return &span->runs[MIN(span_find_step(span, position.step), span->run_count - 1)];
}

bool selected_range_find(Session *session, const Selection *selection, SelectedRange *range,
                         Progress *progress, GError **error)
{
    g_assert(selection->has_from || selection->has_to);
    g_autoptr(Selection) positions = selection_new();
    positions->has_from = selection->has_from;
    positions->has_to = selection->has_to;
    positions->from = selection->from;
    positions->to = selection->to;

    g_auto(FlowRange) ends = {0};
    if (!flow_range_init(&ends, session, positions, error))
        return false;
    *range = (SelectedRange){
        .thread = (ends.from ? ends.from : ends.to)->thread,
        .start = ends.from ? run_at(ends.from, selection->from)->time : session->start_time,
        .end = ends.to ? run_at(ends.to, selection->to)->time : session->end_time,
    };
    if (!ends.from || !ends.to)
        return true;

    // Most ranges that are no call show it by their first instruction, which saves following them.
    const Run *first = run_at(ends.from, selection->from);
    bool may_begin_call =
        (first->entered && first->step == selection->from.step) || run_makes_system_call(first);
    if (!ends.from->is_partial && !may_begin_call)
        return true;

    g_autoptr(Notes) notes = notes_new();
    CallFinder finder = {.selection = selection, .range = range};
    CallWatcher watcher = {.data = &finder, .tag = tag_all, .leave = try_call, .with_system_calls = true};
    if (!calls_follow(session, positions, &watcher, notes, progress, error))
        return false;

    if (range->is_call)
        range->end = range->call.end;
    return true;
}
