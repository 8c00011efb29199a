#include "model/timeline/time_edges.h"

#include "model/pt/indexer.h"
#include "model/pt/span_find.h"
#include "model/waits/wait.h"

typedef struct {
    Session *session;
    const Selection *selection;
    const FlowRange *at_any_time;
    const Walk *walk;
    const Progress *progress;
    ThreadEdges *edges; // by thread
    bool has_stopped;

    const GArray *threads; // uint32_t: those that are selected at any time, in the order of the walk
    guint begun;           // how many of them
    uint32_t thread;       // the last that was begun, or NO_INDEX
    bool has_flow;         // some of that thread's flow has been visited
} EdgeWalker;

// Whether the thread ran before the time, and runs or hangs after it.
static bool is_alive(const Session *session, uint32_t thread, uint64_t time)
{
    const Schedule *schedule = session->schedule;
    const GArray *executions = schedule_thread(schedule, thread)->executions;
    if (schedule_execution(schedule, g_array_index(executions, uint32_t, 0))->start >= time)
        return false;

    uint32_t last = g_array_index(executions, uint32_t, executions->len - 1);
    Wait wait;
    return schedule_execution(schedule, last)->end >= time ||
           (wait_after(session, last, &wait) && wait.to > time);
}

bool time_edges_index(const TimeEdges *time_edges, Progress *progress, GError **error)
{
    Session *session = time_edges->session;
    g_autoptr(Selection) at_any_time = selection_at_any_time(time_edges->selection);
    g_auto(FlowRange) alive = {0};
    if (!flow_range_init(&alive, session, at_any_time, error))
        return false;

    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++)
        if (alive.threads[thread])
            alive.threads[thread] = is_alive(session, thread, time_edges->selection->from_time);
    return indexer_run(session, &alive, INDEX_STACKS, progress, error);
}

static Position position_at(const Span *span, uint32_t step)
{
    Position position = span->position;
    position.step = step;
    return position;
}

static void visit(EdgeWalker *walker, const Slice *slice)
{
    walker->has_flow = true;
    if (!walker->has_stopped)
        walker->has_stopped = !walker->walk->visit(walker->walk->data, slice);
}

// Visits flow outside the selected time, as far as the rest of the selection keeps it.
static void visit_outside(EdgeWalker *walker, Slice slice)
{
    Slice kept;
    if (!flow_range_slice(walker->at_any_time, slice.span, &kept))
        return;

    slice.first_run = MAX(slice.first_run, kept.first_run);
    slice.end_run = MIN(slice.end_run, kept.end_run);
    if (slice.first_run < slice.end_run && slice.first_step >= kept.first_step &&
        slice.end_step <= kept.end_step)
        visit(walker, &slice);
}

// The span with the thread's last code before the selected time, or NULL. `*index` gets that run's index.
static const Span *find_code_before(const EdgeWalker *walker, size_t *index)
{
    uint64_t time = walker->selection->from_time;
    const Span *span = span_at_time(walker->session, walker->thread, time, walker->progress);
    while (span) {
        for (*index = span_count_runs_before(span, time); (*index)-- > 0;)
            if (span->runs[*index].kind == RUN_CODE)
                return span;

        g_autoptr(HeldSpan) searched = span;
        span = span_previous(walker->session, searched, walker->progress);
    }
    return NULL;
}

// Visits the last instruction before the selected time, and any gap between that and the time.
static void visit_before(EdgeWalker *walker)
{
    size_t first_run;
    const Span *span = find_code_before(walker, &first_run);
    if (!span)
        return;

    uint32_t first_step = span->runs[first_run].step + span->runs[first_run].instructions - 1;
    for (uint32_t end_step = first_step + 1; span; first_run = first_step = end_step = 0) {
        g_autoptr(HeldSpan) visited = span;
        size_t end_run = span_count_runs_before(visited, walker->selection->from_time);
        visit_outside(walker, (Slice){.span = visited,
                                      .first_run = first_run,
                                      .end_run = end_run,
                                      .first_step = first_step,
                                      .end_step = end_step});
        span = end_run == visited->run_count ? span_next(walker->session, visited, walker->progress) : NULL;
    }
}

// Visits the first instruction after the selected time, and any gap between the time and that.
static void visit_after(EdgeWalker *walker)
{
    uint64_t time = walker->selection->to_time;
    const Span *span = span_at_time(walker->session, walker->thread, time, walker->progress);
    while (span) {
        g_autoptr(HeldSpan) visited = span;
        Slice slice = {.span = visited, .first_run = span_count_runs_before(visited, time)};
        if (slice.first_run == visited->run_count)
            return;

        bool has_code = false;
        for (slice.end_run = slice.first_run; slice.end_run < visited->run_count && !has_code;
             slice.end_run++)
            has_code = visited->runs[slice.end_run].kind == RUN_CODE;
        slice.first_step = visited->runs[slice.first_run].step;
        slice.end_step = slice.first_step + has_code;
        if (has_code) {
            walker->edges[walker->thread].has_after = true;
            walker->edges[walker->thread].after = position_at(visited, slice.first_step);
        }

        visit_outside(walker, slice);
        span = has_code ? NULL : span_next(walker->session, visited, walker->progress);
    }
}

// Ends the current thread, and begins the next. False if there is none, or the visitor has had enough.
static bool next_thread(EdgeWalker *walker)
{
    if (walker->has_flow && walker->selection->to_time != END_OF_TIME && !walker->has_stopped)
        visit_after(walker);
    if (walker->begun == walker->threads->len || walker->has_stopped)
        return false;

    walker->thread = g_array_index(walker->threads, uint32_t, walker->begun++);
    walker->has_flow = false;
    if (is_alive(walker->session, walker->thread, walker->selection->from_time))
        visit_before(walker);
    return true;
}

static bool visit_selected(void *data, const Slice *slice)
{
    EdgeWalker *walker = data;
    while (walker->thread != slice->span->thread)
        if (!next_thread(walker))
            return false;

    ThreadEdges *edges = &walker->edges[walker->thread];
    if (slice->first_step < slice->end_step) {
        if (!edges->has_selected)
            edges->first = position_at(slice->span, slice->first_step);
        edges->last = position_at(slice->span, slice->end_step - 1);
        edges->has_selected = true;
    }
    visit(walker, slice);
    return !walker->has_stopped;
}

bool time_edges_walk(void *data, const Walk *walk, Progress *progress, GError **error)
{
    const TimeEdges *time_edges = data;
    g_autoptr(Selection) at_any_time = selection_at_any_time(time_edges->selection);
    g_auto(FlowRange) flow_range = {0};
    if (!flow_range_init(&flow_range, time_edges->session, at_any_time, error))
        return false;

    g_autoptr(GArray) threads = walk_order_threads(&flow_range);
    EdgeWalker walker = {.session = time_edges->session,
                         .selection = time_edges->selection,
                         .at_any_time = &flow_range,
                         .walk = walk,
                         .progress = progress,
                         .edges = time_edges->threads,
                         .threads = threads,
                         .thread = NO_INDEX};
    Walk selected = *walk;
    selected.visit = visit_selected;
    selected.data = &walker;
    if (!walk_flow(walker.session, walker.selection, &selected, progress, error))
        return false;

    while (next_thread(&walker))
        continue;
    return progress_check(progress, error);
}
