// Every nanosecond of a thread, from its first execution to its last, goes to exactly one context:
//
//     switch in    10 ns               30 ns                  900 ns      switch out        switch in
//        |  ........ | parse: 30 instr. | read: 8 instr., syscall | .......... |  - - - - - - - - |
//        |           | next: 10 instr.  |                         |            |                  |
//
// - The time between two readings of the clock is shared by instruction count: 15 ns for parse, and 5 ns
//   for next.
// - Where flow stops before the next reading, as at a system call, the code gets what it can have taken.
//   The instruction at which it stopped gets the rest, and the time up to the end of the execution.
// - That instruction also gets the wait off the CPU, and the start of the next execution up to its first
//   flow.
// - Time in a gap, or that a snapshot did not capture, goes to a frame of its own. Where the switches are
//   lost too, it is neither on nor off the CPU.
// - Time in ptview's software engine is left out.
#include "model/contexts/count_time.h"

#include "decode/appender.h"
#include "model/contexts/thread_weights.h"
#include "model/pt/flow_stats.h"
#include "model/pt/holes.h"
#include "model/pt/indexer.h"
#include "model/pt/span_find.h"
#include "model/pt/walk.h"

// A generous guess. It only limits what the code before a stop can take from the wait that follows.
#define NS_PER_INSTRUCTION 1

// A run since the last reading of the clock, or several of one context whose ranges are not wanted.
typedef struct {
    WeightTarget target;
    uint64_t instructions;
} PendingRun;

// Counts one thread. Each starts as a copy of a blank counter, which has only what all threads share.
typedef struct {
    Session *session;
    const Selection *selection;
    const Selection *at_any_time; // the selection without its time range
    ContextCounts *counts;
    const CountScope *scope;
    Progress *progress;
    bool has_positions;

    // What the scope last said of a binary's ranges.
    BinaryId asked_binary;
    bool has_asked, wants_ranges;

    const Thread *thread;
    uint32_t thread_index;
    ThreadWeights *weights;
    uint32_t rank;    // of the execution at hand, or else of the next one
    bool is_running;  // flow of that execution has been seen
    uint64_t clock;   // time before this has been given out; NO_TIME until that is known
    Appender pending; // PendingRun
    uint64_t pending_instructions;
    bool has_last, has_stopped;
    WeightTarget last; // the last instruction or gap, and with `has_stopped` where flow has stopped
} TimeCounter;

bool count_time_check(const Session *session, WeightUnit unit, GError **error)
{
    const Recording *recording = session->recording;
    if (!recording->pt.has_tsc || session->start_time == NO_TIME)
        return error_fail(error, "%s has no clock to weigh by; record with intel_pt/cyc/u", recording->path);
    if (unit != WEIGHT_ELAPSED && !session->schedule->has_switches)
        return error_fail(error,
                          "%s has no switch records, so time on and off the CPU cannot be told apart; record "
                          "with --switch-events",
                          recording->path);
    return true;
}

// The part of a period that lies in the selected time, less what the thread spent in the recorder.
static uint64_t selected_length(const TimeCounter *counter, uint64_t from, uint64_t to)
{
    from = MAX(from, counter->selection->from_time);
    to = MIN(to, counter->selection->to_time);
    return to > from ? to - from - session_time_in_recorder(counter->session, counter->thread_index, from, to)
                     : 0;
}

static inline WeightTarget target_of(const Span *span, const Run *run)
{
    WeightTarget target = {
        .tree = span->tree,
        .context = run->context,
        .site = WEIGHT_IN_CODE,
        .is_uncertain =
            run->uncertain_depth > 0 && run->uncertain_depth + 1 == span->tree->contexts[run->context].depth,
    };
    if (run->kind == RUN_CODE) {
        target.from = run->place;
        target.to = run_last_place(run);
    } else if (run->kind == RUN_GAP) {
        target.site = run->cause == GAP_MISSING_CODE ? WEIGHT_IN_CALLEE : WEIGHT_IN_LOST_FLOW;
    }
    return target;
}

static void set_last(TimeCounter *counter, const Span *span, const Run *run)
{
    counter->last = target_of(span, run);
    counter->last.from = counter->last.to;
    counter->has_last = true;
}

static const Execution *execution_at(const TimeCounter *counter, uint32_t rank)
{
    return schedule_execution(counter->session->schedule,
                              g_array_index(counter->thread->executions, uint32_t, rank));
}

// From here on, nothing tells where the thread is.
static void lose_track(TimeCounter *counter)
{
    counter->last = (WeightTarget){.site = WEIGHT_IN_LOST_FLOW};
    counter->has_last = counter->has_stopped = true;
}

// Whether the trace lacks the first selected part of the execution, as a snapshot may.
static bool is_missed(const TimeCounter *counter, uint32_t rank)
{
    return holes_miss_time(counter->session, g_array_index(counter->thread->executions, uint32_t, rank),
                           counter->selection->from_time);
}

// The gap of a pause stands at its end, so the time before that run is the gap's.
static bool ends_pause(const Run *run)
{
    return run->kind == RUN_GAP && run->cause == GAP_PAUSED;
}

static bool stops_or_runs(const Run *run)
{
    return run->kind == RUN_CODE || run->kind == RUN_GAP || run->kind == RUN_INTERRUPT;
}

// Where the thread was as the selected time began. Finds nothing if that was before its first flow.
static void find_last_by_time(TimeCounter *counter)
{
    uint64_t time = counter->selection->from_time;
    g_autoptr(HeldSpan) span = span_at_time(counter->session, counter->thread_index, time, counter->progress);
    size_t next = span ? span_count_runs_before(span, time) : 0;
    if (span && next < span->run_count && ends_pause(&span->runs[next]))
        lose_track(counter);

    while (span && !span->is_partial && !counter->has_last) {
        for (const Run *run = span->runs + span->run_count; run-- > span->runs && !counter->has_last;)
            if (run->time < time && stops_or_runs(run))
                set_last(counter, span, run);
        if (counter->has_last)
            return;
        g_autoptr(HeldSpan) later = span;
        span = span_previous(counter->session, later, counter->progress);
    }
}

// Where the thread was before the selected flow, as when it waits as the selected time begins.
static void find_last_before(TimeCounter *counter, uint32_t rank)
{
    while (!counter->has_last && rank-- > 0) {
        uint32_t execution = g_array_index(counter->thread->executions, uint32_t, rank);
        g_autoptr(HeldSpan) span = span_last_of_execution(counter->session, execution, counter->progress);
        if (span && !span->is_partial)
            set_last(counter, span, &span->runs[span->run_count - 1]);
        else if (holes_miss_execution(counter->session, execution))
            lose_track(counter);
    }
}

// Gives time in which no flow is seen to the instruction at which the thread last was.
static void give_to_last(TimeCounter *counter, uint64_t ns, bool is_on_cpu)
{
    if (ns == 0 || counter->scope->unit == (is_on_cpu ? WEIGHT_OFF_CPU : WEIGHT_ON_CPU))
        return;

    find_last_before(counter, counter->rank);
    thread_weights_add(counter->weights,
                       counter->has_last ? &counter->last : &(WeightTarget){.site = WEIGHT_IN_LOST_FLOW}, ns);
}

// Shares time among the pending runs, so that the shares sum to it exactly.
static void share_time(const TimeCounter *counter, uint64_t ns)
{
    if (ns == 0 || counter->scope->unit == WEIGHT_OFF_CPU)
        return;

    double per_instruction = (double)ns / (double)counter->pending_instructions;
    uint64_t instructions = 0, given = 0;
    for (guint i = 0; i < counter->pending.count; i++) {
        const PendingRun *run = &g_array_index(counter->pending.rows, PendingRun, i);
        instructions += run->instructions;
        uint64_t due = i + 1 == counter->pending.count
                           ? ns
                           : MIN((uint64_t)((double)instructions * per_instruction), ns);
        thread_weights_add(counter->weights, &run->target, due - given);
        given = due;
    }
}

// Gives out the time on the CPU up to a reading of the clock.
static void advance_clock(TimeCounter *counter, uint64_t time)
{
    uint64_t ns = counter->clock == NO_TIME ? 0 : selected_length(counter, counter->clock, time);
    uint64_t for_code = ns;
    if (counter->has_stopped || counter->pending_instructions == 0)
        for_code = MIN(ns, counter->pending_instructions * NS_PER_INSTRUCTION);
    share_time(counter, for_code);
    give_to_last(counter, ns - for_code, true);

    counter->clock = MAX(counter->clock, time);
    counter->pending.count = 0;
    counter->pending_instructions = 0;
    counter->has_stopped = false;
}

static bool is_selected(const TimeCounter *counter, uint32_t rank)
{
    return selection_has_execution(counter->at_any_time, counter->session->schedule,
                                   g_array_index(counter->thread->executions, uint32_t, rank));
}

// Finds where the thread is in an execution that has selected time, but no selected flow.
static void enter_without_flow(TimeCounter *counter)
{
    if (is_missed(counter, counter->rank))
        lose_track(counter);
    else if (!counter->has_last &&
             execution_at(counter, counter->rank)->start < counter->selection->from_time)
        find_last_by_time(counter);
}

// Gives out the rest of the execution at hand, and the wait after it.
static void end_execution(TimeCounter *counter)
{
    const Execution *execution = execution_at(counter, counter->rank);
    bool counts = is_selected(counter, counter->rank);
    if (!counter->is_running) {
        counter->clock = execution->start;
        if (counts && selected_length(counter, execution->start, execution->end) > 0)
            enter_without_flow(counter);
    }
    if (counts && execution->end_bound != BOUND_UNKNOWN) {
        counter->has_stopped = true;
        advance_clock(counter, execution->end);
    } else {
        advance_clock(counter, counter->clock);
    }

    counter->is_running = false;
    counter->rank++;
    if (!counts || counter->rank == counter->thread->executions->len || !is_selected(counter, counter->rank))
        return;

    const Execution *next = execution_at(counter, counter->rank);
    if (execution->end_bound == BOUND_UNKNOWN || next->start_bound == BOUND_UNKNOWN)
        return;

    uint64_t between = selected_length(counter, execution->end, next->start);
    if (!execution->precedes_hole)
        give_to_last(counter, between, false);
    else if (counter->scope->unit == WEIGHT_ELAPSED)
        thread_weights_add(counter->weights, &(WeightTarget){.site = WEIGHT_IN_LOST_FLOW}, between);
}

static void *begin_thread(void *data, uint32_t thread)
{
    const TimeCounter *blank = data;
    TimeCounter *counter = g_memdup2(blank, sizeof *blank);
    counter->thread = schedule_thread(counter->session->schedule, thread);
    counter->thread_index = thread;
    counter->weights = thread_weights_new(thread);
    counter->pending = appender_start(g_array_new(false, false, sizeof(PendingRun)));
    return counter;
}

static bool has_flow(const Session *session, uint32_t thread)
{
    const StackIndex *stack_index = session->trace->stack_indexes[thread];
    return stack_index && stack_index->spans->len > 0;
}

static void *end_thread(void *visitor)
{
    g_autofree TimeCounter *counter = visitor;

    // Positions select flow, so the time ends with the flow.
    if (!counter->has_positions && has_flow(counter->session, counter->thread_index))
        while (counter->rank < counter->thread->executions->len)
            end_execution(counter);
    advance_clock(counter, counter->clock);

    g_array_unref(counter->pending.rows);
    return thread_weights_finish(counter->weights, counter->scope, counter->session->image);
}

static void take_thread(void *blank, void *finished)
{
    thread_weights_pass_on(((TimeCounter *)blank)->counts, finished);
}

// Passes the executions before the span's, and starts the clock in the span's.
static void reach_execution(TimeCounter *counter, const Span *span, const Run *first)
{
    bool starts_here = counter->has_positions && !counter->has_last;
    while (g_array_index(counter->thread->executions, uint32_t, counter->rank) != span->execution) {
        if (starts_here)
            counter->rank++;
        else
            end_execution(counter);
    }
    if (counter->is_running)
        return;

    const Execution *execution = execution_at(counter, counter->rank);
    counter->is_running = true;
    counter->clock = starts_here ? NO_TIME : execution->start;
    if (!starts_here && is_missed(counter, counter->rank))
        lose_track(counter);
    else if (!counter->has_last && execution->start < counter->selection->from_time)
        find_last_by_time(counter);
    if (!counter->has_last)
        set_last(counter, span, first);
}

// Whether the scope may want the range. The thread's weights ask again, for a scope within one binary.
static bool wants_range(TimeCounter *counter, Place place)
{
    if (counter->scope->in_binary)
        return true;
    if (!counter->has_asked || place_binary(place) != counter->asked_binary) {
        counter->has_asked = true;
        counter->asked_binary = place_binary(place);
        counter->wants_ranges = count_scope_has_range(counter->scope, counter->session->image, place);
    }
    return counter->wants_ranges;
}

static void add_pending(TimeCounter *counter, const Span *span, const Run *run, unsigned instructions)
{
    counter->pending_instructions += instructions;
    bool has_range = wants_range(counter, run->place);

    // Shares are rounded as running sums, so runs that are joined get the sum of their own shares.
    Appender *pending = &counter->pending;
    if (!has_range && pending->count > 0 && run->uncertain_depth == 0) {
        PendingRun *last = &g_array_index(pending->rows, PendingRun, pending->count - 1);
        if (last->target.context == run->context && last->target.from == NO_PLACE &&
            !last->target.is_uncertain) {
            last->instructions += instructions;
            return;
        }
    }

    PendingRun *added = appender_add(pending, sizeof *added);
    *added = (PendingRun){.target = target_of(span, run), .instructions = instructions};
    if (!has_range)
        added->target.from = added->target.to = NO_PLACE;
}

static bool count_slice(void *data, const Slice *slice)
{
    TimeCounter *counter = data;
    const Span *span = slice->span;
    const Run *first = &span->runs[slice->first_run];
    if (ends_pause(first) && (counter->has_last || !counter->has_positions))
        lose_track(counter);
    reach_execution(counter, span, first);

    const Run *last = NULL; // becomes the counter's last when time is given out
    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        if (run->time > counter->clock) {
            if (last)
                set_last(counter, span, last);
            if (ends_pause(run))
                lose_track(counter);
            advance_clock(counter, run->time);
        }

        if (run->kind == RUN_CODE) {
            add_pending(counter, span, run, slice_kept(slice, run));
            counter->has_stopped = run->exit == INSTRUCTION_FAR_CALL;
            last = run;
        } else if (run->kind == RUN_GAP || run->kind == RUN_INTERRUPT) {
            counter->has_stopped = true;
            last = run;
        }
    }

    if (last)
        set_last(counter, span, last);
    return true;
}

bool count_time(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
                Progress *progress, GError **error)
{
    if (!count_time_check(session, scope->unit, error))
        return false;

    // A thread that waits through all of the selected time has no selected flow, but its stack is needed too.
    g_autoptr(Selection) at_any_time = selection_at_any_time(selection);
    g_auto(FlowRange) flow_range = {0};
    if (!indexer_index_stacks(session, at_any_time, progress, error) ||
        !flow_range_init(&flow_range, session, selection, error))
        return false;
    flow_stats_add_notes(&flow_range, counts->notes);

    counts->unit = scope->unit;
    TimeCounter blank = {
        .session = session,
        .selection = selection,
        .at_any_time = at_any_time,
        .counts = counts,
        .scope = scope,
        .progress = progress,
        .has_positions = selection->has_from || selection->has_to,
        .clock = NO_TIME,
    };
    ThreadWalk walk = {.data = &blank,
                       .begin = begin_thread,
                       .visit = count_slice,
                       .end = end_thread,
                       .take = take_thread,
                       .discard = (GDestroyNotify)context_counts_free};
    if (!walk_threads(session, selection, &walk, progress, error))
        return false;

    // The walk leaves out the threads that did not run in the selected time.
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++)
        if (!flow_range.threads[thread] && has_flow(session, thread))
            take_thread(&blank, end_thread(begin_thread(&blank, thread)));
    return progress_check(progress, error);
}
