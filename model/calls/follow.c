// The follower keeps one open call for each frame of the current context. Where the context changes, the
// calls of the frames that are left end, and the branch that led there tells how. An example:
//
//     main() { serve(); }     serve() { parse(); return reply(); }     parse() { longjmp(...to serve); }
//
//     Time  Context of the run   Last branch     Calls
//     0     main                 (trace begins)  main opens, without a start: it will be partial
//     10    main serve           call            serve opens
//     20    main serve parse     call            parse opens
//     50    main serve           indirect jump   parse ends, CALL_JUMPED_OUT, after 30 ns
//     60    main serve reply     jump            reply opens; a tail call leaves serve open
//     90    main                 return          reply and serve end, CALL_RETURNED, after 30 and 80 ns
//     95    (gap)                                main breaks off, CALL_UNSEEN
#include "model/calls/follow.h"

#include "decode/input/software.h"
#include "decode/pt/cpu_timeline.h"
#include "model/calls/clock.h"
#include "model/calls/parked_calls.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"
#include "model/pt/system_call_number.h"
#include "model/pt/walk.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/hiding.h"
#include "unwind/stack_rules.h"

enum {
    MANY_PARTIAL_CALLS = 10 // with one cause: enough for a warning
};

// For what runs once for each call.
#define INLINE static inline __attribute__((always_inline))

// The tag of a call that the watcher skips, but whose start tells when a task was parked.
static char unreported;

// The watcher's tag for one context.
typedef struct {
    void *tag;
    bool is_known;
} ContextTag;

// The last code that ran.
typedef struct {
    const Run *run; // NULL after a break
    const Span *span;
    uint32_t end_step;     // of its slice
    uint64_t instructions; // the thread's, before step 0 of the span
} LastCode;

typedef struct {
    Session *session;
    const Selection *selection;
    Hiding *hiding;
    const CallWatcher *watcher;
    const Progress *progress;
    bool has_stopped;
    uint64_t gaps_by_cause[GAP_CAUSE_COUNT];
    CallClock clock;
    ParkedCalls *parked;
    unsigned break_cause; // of the calls that break off now
    uint64_t breaks_by_cause[BREAK_CAUSE_COUNT];

    // Of the current thread.
    uint32_t thread;
    const Context *contexts;
    const GArray *decisions; // ResyncDecision
    ContextFilter *filter;
    bool parks_tasks;
    bool joins_tasks;              // and the watcher wants their calls joined
    const GArray *recorder_pauses; // may be NULL
    ContextTag *tags;              // by ContextId
    GHashTable *broken;     // by function: how many of its calls broke off, and have not been seen since
    guint rank;             // of the current execution, among the thread's
    guint accounted_rank;   // of the execution that `off_cpu` reaches
    uint64_t instructions;  // before the current slice
    uint64_t off_cpu, gaps; // sums so far

    Call blank_call; // what all calls that begin in the current slice share; quicker to copy than to build
    OpenCall *open;  // by level, outermost first
    uint32_t depth, capacity;
    uint32_t first_untimed; // the calls from this level on have not seen the clock advance
    uint32_t resumed_depth; // so many frames are older than the stint, and `parked` has their calls
    bool is_resuming;       // the frames that open now belong to a task whose calls have been counted
    LastCode previous;
    uint64_t last_end; // of any call
    bool is_after_gap;
    GapCause gap_cause;
    uint64_t gap_start; // of the part of that gap that has not been reported; NO_TIME if there is none

    SystemCallReader system_calls;
    OpenCall system_call;       // it has no tag unless the thread is in one that is reported
    uint32_t system_call_level; // how many frames were open when it began
} Follower;

// When and how the calls that are open end.
typedef struct {
    uint64_t time;
    uint32_t first_returned, end_returned; // the calls at these levels return
    CallEnding others;                     // how the other calls end
    const Run *landing;                    // where flow goes on, if that is known
} CallExit;

static const Context *context_of(const Follower *follower, uint32_t level)
{
    return &follower->contexts[follower->open[level].context];
}

static bool is_in_chain(const Context *context)
{
    return context->kind == FRAME_TAIL_CALL || context->kind == FRAME_FOLDED;
}

static size_t count_broken(const Follower *follower, Place function)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(follower->broken, GSIZE_TO_POINTER(function)));
}

static void set_broken(Follower *follower, Place function, size_t count)
{
    g_hash_table_insert(follower->broken, GSIZE_TO_POINTER(function), GSIZE_TO_POINTER(count));
}

// The point after the last code that ran.
INLINE CallBoundary point_after_last(const Follower *follower, uint64_t time)
{
    const LastCode *previous = &follower->previous;
    uint32_t end_step = MIN(previous->run->step + previous->run->instructions, previous->end_step);
    CallBoundary point = {.last = previous->span->position,
                          .time = time,
                          .instructions = previous->instructions + end_step,
                          .off_cpu = follower->off_cpu,
                          .gaps = follower->gaps};
    point.last.step = end_step - 1;
    return point;
}

INLINE void deliver(Follower *follower, void *tag, const Call *call, unsigned cause)
{
    if (tag == &unreported)
        return;
    if (call->ending == CALL_UNSEEN)
        follower->breaks_by_cause[cause] += call->has_start;
    if (!follower->has_stopped)
        follower->has_stopped = !follower->watcher->leave(follower->watcher->data, tag, call);
}

static void deliver_parked(void *data, void *tag, const Call *call, unsigned cause)
{
    deliver(data, tag, call, cause);
}

INLINE void report(Follower *follower, OpenCall *open, const CallBoundary *end, CallEnding ending)
{
    Call *call = &open->call;
    open_call_measure(open, end, ending);
    call->to = end->last;
    if (follower->recorder_pauses && call->start < end->time)
        call->in_recorder = software_time_paused(follower->recorder_pauses, call->start, end->time);

    if (ending == CALL_UNSEEN)
        set_broken(follower, call->function, count_broken(follower, call->function) + 1);
    deliver(follower, open->tag, call, follower->break_cause);
}

// The last code that ran has ended with a system call.
static void begin_system_call(Follower *follower)
{
    const LastCode *previous = &follower->previous;
    const Run *run = previous->run;
    uint32_t step = run->step + run->instructions - 1;
    if (!follower->watcher->with_system_calls || follower->system_call.tag || !run_makes_system_call(run) ||
        step >= previous->end_step || !context_filter_matches(follower->filter, run->context, NO_PLACE))
        return;

    Place function = system_call_place(system_call_reader_read(&follower->system_calls, previous->span, run));
    OpenCall *open = &follower->system_call;
    *open = (OpenCall){
        .call = {.function = function,
                 .from = previous->span->position,
                 .start = run->time,
                 .first_instruction = previous->instructions + step,
                 .thread = follower->thread,
                 .has_start = true},
        .tag = follower->watcher->tag(follower->watcher->data, function),
        .instructions_before = previous->instructions + step,
        .off_cpu_before = follower->off_cpu,
        .gaps_before = follower->gaps,
    };
    open->call.from.step = step;
    follower->system_call_level = follower->depth;

    if (open->tag && follower->watcher->enter && !follower->has_stopped)
        follower->watcher->enter(follower->watcher->data, open->tag, &open->call);
}

// Ends the system call, if there is one, once the kernel's frames above it are gone.
static void end_system_call(Follower *follower, uint64_t time, CallEnding ending)
{
    if (!follower->system_call.tag || !follower->previous.run ||
        follower->depth > follower->system_call_level)
        return;

    CallBoundary end = point_after_last(follower, time);
    report(follower, &follower->system_call, &end, ending);
    follower->system_call.tag = NULL;
}

// Flow leaves frames that are older than the stint.
static void unwind_task(Follower *follower, uint32_t kept, CallExit exit, const CallBoundary *end)
{
    Unwinding unwinding = {.at = *end, .kind = UNWIND_BREAK, .cause = follower->break_cause};
    if (exit.landing && exit.first_returned < MIN(exit.end_returned, follower->resumed_depth)) {
        unwinding.kind = UNWIND_RETURN;
        unwinding.place = exit.landing->place;
        unwinding.function = follower->contexts[exit.landing->context].callee;
    } else if (exit.others == CALL_JUMPED_OUT && kept > 0) {
        unwinding.kind = UNWIND_JUMP;
        unwinding.function = context_of(follower, kept - 1)->callee;
    }

    parked_calls_unwind(follower->parked, unwinding);
    follower->resumed_depth = kept;
}

// Ends all open calls but the outermost `kept`.
static void close_calls(Follower *follower, uint32_t kept, CallExit exit)
{
    // A selection cuts a caller off at the last instruction's time, and its callee may have returned only
    // after that.
    follower->last_end = MAX(follower->last_end, exit.time);
    CallBoundary end = point_after_last(follower, follower->last_end);
    if (kept < follower->resumed_depth)
        unwind_task(follower, kept, exit, &end);
    while (follower->depth > kept) {
        end_system_call(follower, end.time, CALL_UNSEEN);
        uint32_t level = --follower->depth;
        bool returned = level >= exit.first_returned && level < exit.end_returned;
        if (follower->open[level].tag)
            report(follower, &follower->open[level], &end, returned ? CALL_RETURNED : exit.others);
    }
}

static void report_gap(Follower *follower, uint64_t end)
{
    if (follower->gap_start != NO_TIME && follower->watcher->gap && !follower->has_stopped)
        follower->watcher->gap(follower->watcher->data,
                               (Pause){.from = follower->gap_start, .to = end, .thread = follower->thread},
                               follower->gap_cause);
}

// Counts the thread's time off the CPU up to its current execution.
static void account_for_pauses(Follower *follower)
{
    const Schedule *schedule = follower->session->schedule;
    const Run *last = follower->previous.run;
    for (; follower->accounted_rank < follower->rank; follower->accounted_rank++) {
        Pause pause =
            pause_after(schedule, schedule_thread(schedule, follower->thread), follower->accounted_rank);
        uint64_t length = pause_length(follower->session, follower->thread, pause);
        if (length == 0 || !last || last->time == NO_TIME)
            continue;
        report_gap(follower, pause.from);
        if (follower->gap_start != NO_TIME)
            follower->gap_start = pause.to;

        follower->off_cpu += length;
        if (follower->watcher->pause && !follower->has_stopped)
            follower->watcher->pause(follower->watcher->data, pause);
    }
}

// Whether the last branch led straight to the run. The target of a span's last branch is not known.
static bool is_target(const Follower *follower, const Span *span, const Run *run)
{
    const LastCode *previous = &follower->previous;
    return !follower->is_after_gap && (previous->run->target == run->place ||
                                       (previous->run->target == NO_PLACE && previous->span != span));
}

// The level of the outermost frame that a return ends: the frame that began the chain of tail calls at the
// top.
static uint32_t returning_level(const Follower *follower)
{
    uint32_t level = follower->depth - 1;
    while (level > 0 && is_in_chain(context_of(follower, level)))
        level--;
    return level;
}

static bool has_returned(const Follower *follower)
{
    uint8_t exit = follower->previous.run->exit;
    return !follower->is_after_gap && (exit == INSTRUCTION_RETURN || exit == INSTRUCTION_FAR_RETURN);
}

// Flow comes back into the trace at `run`. The outermost of the frames that are left has returned only if the
// run begins at that frame's return address.
static CallExit exit_out_of_sight(Follower *follower, uint32_t kept, const Run *run)
{
    CallExit exit = {.time = follower->previous.run->time,
                     .first_returned = kept,
                     .end_returned = kept,
                     .others = CALL_UNSEEN};
    const Context *outermost = context_of(follower, kept);
    if (run->kind != RUN_CODE || outermost->kind != FRAME_CALL ||
        outermost->site + outermost->site_length != run->place)
        return exit;

    exit.end_returned++;
    while (exit.end_returned < follower->depth && is_in_chain(context_of(follower, exit.end_returned)))
        exit.end_returned++;
    account_for_pauses(follower);
    exit.time = run->time;
    return exit;
}

// Whether the last return went elsewhere than to its call, as one that raises an exception does.
static bool is_return_misused(const Follower *follower, const Run *run)
{
    const Context *frame = context_of(follower, returning_level(follower));
    return follower->previous.run->target == run->place && run->kind == RUN_CODE &&
           frame->kind == FRAME_CALL && !frame->is_merged && frame->site + frame->site_length != run->place;
}

// Ends the frames above the first `kept`, as flow goes on at `run`.
static void leave_for(Follower *follower, uint32_t kept, const Span *span, const Run *run)
{
    if (follower->depth <= kept)
        return;

    // sigreturn comes back to where the signal came, and so leaves the frame that made it.
    if (follower->system_call.tag && context_of(follower, follower->depth - 1)->flags & CONTEXT_RETURNED &&
        run->kind == RUN_CODE && !follower->is_after_gap)
        end_system_call(follower, follower->previous.run->time, CALL_RETURNED);

    const LastCode *previous = &follower->previous;
    bool is_followed = is_target(follower, span, run);
    bool is_adjacent =
        span == previous->span ? run == previous->run + 1 : span->execution == previous->span->execution;
    bool is_next = is_followed && is_adjacent;
    CallExit exit = {.time = is_next ? run->time : previous->run->time,
                     .others = is_followed ? CALL_JUMPED_OUT : CALL_UNSEEN};

    if (has_returned(follower) && returning_level(follower) >= kept && !is_return_misused(follower, run)) {
        exit.first_returned = returning_level(follower);
        exit.end_returned = follower->depth;
    } else if (!is_followed) {
        exit = exit_out_of_sight(follower, kept, run);
    }
    exit.landing = run->kind == RUN_CODE ? run : NULL;
    close_calls(follower, kept, exit);
}

// Ends all open calls but the outermost `kept` as partial.
static void break_off(Follower *follower, uint32_t kept, unsigned cause)
{
    follower->break_cause = cause;
    if (follower->previous.run) {
        close_calls(follower, kept, (CallExit){.time = follower->previous.run->time, .others = CALL_UNSEEN});
        end_system_call(follower, follower->last_end, CALL_UNSEEN);
    }
    follower->break_cause = BREAK_UNEXPLAINED;
}

// How many of the open frames go on at the run.
static uint32_t count_kept(const Follower *follower, const Span *span, const Run *run)
{
    ContextId id = run->context;
    uint32_t depth = follower->contexts[id].depth;
    for (; depth > 0 && (depth > follower->depth || follower->open[depth - 1].context != id); depth--)
        id = follower->contexts[id].parent;

    // A tail call back to a function that is still open goes on with that call, as a loop would.
    bool begins_anew =
        run->entered && depth > 0 && id == run->context &&
        (!is_target(follower, span, run) || follower->previous.run->exit == INSTRUCTION_FAR_RETURN);
    return depth - begins_anew;
}

INLINE void *find_tag(Follower *follower, ContextId id)
{
    ContextTag *known = &follower->tags[id];
    if (known->is_known)
        return known->tag;

    const Context *context = &follower->contexts[id];
    known->is_known = true;
    if (context->callee != NO_PLACE && !(context->flags & (CONTEXT_STUB | CONTEXT_RETURNED)) &&
        !hiding_covers_function(follower->hiding, context->callee) &&
        context_filter_matches(follower->filter, id, NO_PLACE))
        known->tag = follower->watcher->tag(follower->watcher->data, context->callee);
    if (!known->tag && follower->joins_tasks && parked_calls_leaves_stack(follower->parked, id))
        known->tag = &unreported;
    return known->tag;
}

INLINE void begin_call(Follower *follower, OpenCall *open, const Slice *slice, const Run *run)
{
    open->tag = find_tag(follower, open->context);
    if (!open->tag)
        return;

    Place function = follower->contexts[open->context].callee;
    uint32_t step = MAX(run->step, slice->first_step);
    bool has_start = run->entered && step == run->step;
    if (open->context != run->context) {
        // A signal can come between a call and the function's first instruction.
        const Run *last = follower->previous.run;
        has_start = last && last->target == function && !run->switched && !follower->is_after_gap;
    }

    bool was_broken = !has_start && count_broken(follower, function) > 0;
    if (was_broken)
        set_broken(follower, function, count_broken(follower, function) - 1);
    bool is_rest = !has_start && (was_broken || follower->is_resuming ||
                                  follower->contexts[open->context].flags & CONTEXT_INHERITED);

    open->instructions_before = follower->instructions + step - slice->first_step;
    open->off_cpu_before = follower->off_cpu;
    open->gaps_before = follower->gaps;
    open->call = follower->blank_call;
    open->call.function = function;
    open->call.from.step = step;
    open->call.start = run->time;
    open->call.first_instruction = open->instructions_before;
    open->call.has_start = has_start;
    open->call.is_rest = is_rest;

    if (follower->watcher->enter && !follower->has_stopped)
        follower->watcher->enter(follower->watcher->data, open->tag, &open->call);
}

// Sets the contexts of the levels that open at the run, and returns the depth that they reach.
static uint32_t prepare_levels(Follower *follower, const Run *run)
{
    uint32_t depth = follower->contexts[run->context].depth;
    if (depth > follower->capacity) {
        follower->capacity = 2 * depth;
        follower->open = g_renew(OpenCall, follower->open, follower->capacity);
    }

    ContextId id = run->context;
    for (uint32_t level = depth; level > follower->depth; id = follower->contexts[id].parent)
        follower->open[--level].context = id;
    follower->first_untimed = MIN(follower->first_untimed, follower->depth);
    return depth;
}

// Opens the frames of the task that goes on at the run. `is_counted` says that their calls were seen before.
static void open_task(Follower *follower, const Slice *slice, const Run *run, bool is_counted)
{
    follower->is_resuming = is_counted;
    for (uint32_t depth = prepare_levels(follower, run); follower->depth < depth; follower->depth++)
        begin_call(follower, &follower->open[follower->depth], slice, run);
    follower->is_resuming = false;
}

// Hands over the calls that began in the stint, from level `kept` on, as their task is parked.
static void park_calls(Follower *follower, uint32_t kept, CallBoundary end, DecisionId id)
{
    uint32_t first = MAX(kept, follower->resumed_depth), count = follower->depth - first;
    if (kept > 0)
        parked_calls_split_off(follower->parked, end, follower->open + first, count, id);
    else
        parked_calls_end_stint(follower->parked, end, follower->open + first, count, id);
    follower->depth = first;
}

// The thread leaves one user-level thread for another, or for the same again.
static void switch_tasks(Follower *follower, const Slice *slice, const Run *run,
                         const TaskSwitch *task_switch)
{
    const LastCode *previous = &follower->previous;
    uint32_t kept = task_switch->keeps_callers && previous->run ? count_kept(follower, slice->span, run) : 0;
    if (previous->run && !task_switch->parks)
        leave_for(follower, kept, slice->span, run);
    if (previous->run && follower->joins_tasks)
        park_calls(
            follower, kept,
            point_after_last(follower, previous->span == slice->span ? run->time : previous->run->time),
            run->task_switch);
    break_off(follower, kept, BREAK_TASK_UNKNOWN);
    account_for_pauses(follower);

    bool is_known =
        !task_switch->is_foreign || (follower->parks_tasks && parked_calls_have_seen_tasks(follower->parked));
    open_task(follower, slice, run, previous->run && is_known);
    if (!follower->joins_tasks || kept > 0 || !previous->run)
        return;

    CallBoundary start = point_after_last(follower, run->time);
    parked_calls_begin_stint(follower->parked, start, run);
    follower->resumed_depth = run->entered ? 0 : follower->depth;
}

// Whether a frame that is older than the stint returns to none of the open frames. The first pass then did
// not know the task's callers, or took the task for another.
static bool corrects_task(const Follower *follower, const Span *span, const Run *run)
{
    return follower->resumed_depth > 0 && has_returned(follower) &&
           returning_level(follower) < follower->resumed_depth &&
           (run->task_switch != NO_DECISION || count_kept(follower, span, run) == 0);
}

static void correct_task(Follower *follower, const Slice *slice, const Run *run)
{
    const LastCode *previous = &follower->previous;
    close_calls(follower, 0,
                (CallExit){.time = previous->span == slice->span ? run->time : previous->run->time,
                           .first_returned = returning_level(follower),
                           .end_returned = follower->depth,
                           .others = CALL_UNSEEN,
                           .landing = run});
    account_for_pauses(follower);
    open_task(follower, slice, run, true);
    follower->resumed_depth = run->entered ? 0 : follower->depth;
}

// A call begins at the last time that is known, and so truly somewhere between that time and the next.
static void take_new_time(Follower *follower, const Span *span, const Run *run)
{
    uint64_t time = run->time;
    if (span->execution != follower->previous.span->execution)
        time = MIN(time,
                   schedule_execution(follower->session->schedule, follower->previous.span->execution)->end);

    for (; follower->first_untimed < follower->depth; follower->first_untimed++) {
        OpenCall *open = &follower->open[follower->first_untimed];
        if (open->tag && follower->clock.timing != TIMING_TICKS)
            open->call.start_error = MIN(time - MIN(time, open->call.start), follower->clock.longest_step);
    }
}

// Flow goes on under none of the open frames. A new thread or program starts so, by a return from the kernel.
static void leave_all(Follower *follower)
{
    const Run *last = follower->previous.run;
    if (!last || last->exit != INSTRUCTION_FAR_RETURN || follower->is_after_gap) {
        break_off(follower, 0, BREAK_UNEXPLAINED);
        return;
    }

    uint32_t kept = follower->depth;
    while (kept > 0 && address_is_kernel(place_address(context_of(follower, kept - 1)->callee)))
        kept--;
    close_calls(follower, kept, (CallExit){.time = last->time, .others = CALL_RETURNED});
    break_off(follower, 0, BREAK_EDGE);
}

static void take_code(Follower *follower, const Slice *slice, const Run *run)
{
    const TaskSwitch *task_switch = NULL;
    if (run->task_switch != NO_DECISION && !slice->span->is_partial)
        task_switch = task_switch_at(follower->decisions, run->task_switch);

    if (corrects_task(follower, slice->span, run)) {
        correct_task(follower, slice, run);
    } else if (task_switch && (task_switch->parks || !task_switch->keeps_callers)) {
        end_system_call(follower, follower->system_call.call.start, CALL_UNSEEN);
        switch_tasks(follower, slice, run, task_switch);
    } else {
        if (run->switched)
            leave_all(follower);
        else if (follower->previous.run)
            leave_for(follower, count_kept(follower, slice->span, run), slice->span, run);

        if (follower->accounted_rank != follower->rank)
            account_for_pauses(follower);
        report_gap(follower, run->time);
        if (follower->system_call.tag && !address_is_kernel(place_address(run->place)))
            end_system_call(follower, run->time, CALL_RETURNED);
        for (uint32_t depth = prepare_levels(follower, run); follower->depth < depth; follower->depth++)
            begin_call(follower, &follower->open[follower->depth], slice, run);
    }
    follower->is_after_gap = false;
    follower->gap_start = NO_TIME;
}

// Whether the open calls go on after a gap. Flow is found again at the next packet with an address. A
// compressed return has no address, so by then known code may have run unseen, and have ended and begun any
// number of calls. The return from the kernel always has an address.
static bool keeps_calls(const Follower *follower, const Run *gap)
{
    bool is_in_kernel = address_is_kernel(place_address(gap->place)) ||
                        (gap->place == NO_PLACE && follower->session->recording->pt.traces_kernel);
    bool hides_kernel = is_in_kernel && !address_is_kernel(place_address(follower->previous.run->place));
    return gap->cause == GAP_MISSING_CODE &&
           (follower->session->recording->pt.has_all_returns || hides_kernel || gap->goes_on);
}

static void take_gap(Follower *follower, const Span *span, const Run *gap)
{
    follower->gaps_by_cause[gap->cause] += !gap->goes_on;
    if (follower->previous.run && follower->depth > 0 && has_returned(follower))
        leave_for(follower, count_kept(follower, span, gap), span, gap);
    if (follower->previous.run && !keeps_calls(follower, gap)) {
        break_off(follower, 0, gap->cause);
        if (follower->watcher->joins_parked)
            parked_calls_note_gap(follower->parked, follower->previous.run->time, gap->cause);
    }

    // A system call stands for the missing kernel well enough.
    if (follower->previous.run && !follower->is_after_gap && !follower->system_call.tag) {
        follower->gap_start = follower->previous.run->time;
        follower->gap_cause = gap->cause;
    }

    follower->gaps++;
    follower->is_after_gap = true;
}

// The first run of code or gap after the last code that was followed, or NULL. `*span` gets its span.
static const Run *peek(const Follower *follower, const Span **span)
{
    *span = span_ref(follower->previous.span);
    const Run *run = follower->previous.run + 1;
    for (;;) {
        for (; run < (*span)->runs + (*span)->run_count; run++)
            if (run->kind == RUN_CODE || run->kind == RUN_GAP)
                return run;

        g_autoptr(HeldSpan) searched = *span;
        *span = span_next(follower->session, searched, follower->progress);
        if (!*span)
            return NULL;
        run = (*span)->runs;
    }
}

// The selected flow ends here. A call whose last instruction is selected is whole, if the next run shows its
// end.
static void end_stretch(Follower *follower)
{
    LastCode *previous = &follower->previous;
    if (previous->run && follower->depth > 0 && !follower->is_after_gap &&
        previous->run->step + previous->run->instructions <= previous->end_step) {
        g_autoptr(HeldSpan) span = NULL;
        const Run *next = peek(follower, &span);
        if (next && !next->switched && (has_returned(follower) || is_target(follower, span, next)))
            leave_for(follower, count_kept(follower, span, next), span, next);
        else if (!next && has_returned(follower))
            close_calls(follower, returning_level(follower),
                        (CallExit){.time = previous->run->time, .others = CALL_RETURNED});
    }

    if (previous->run && follower->joins_tasks) {
        for (uint32_t level = follower->resumed_depth; level < follower->depth; level++) {
            Place function = context_of(follower, level)->callee;
            set_broken(follower, function, count_broken(follower, function) + 1);
        }
        park_calls(follower, 0, point_after_last(follower, MAX(follower->last_end, previous->run->time)),
                   NO_DECISION);
    }
    break_off(follower, 0, BREAK_EDGE);

    span_unref(previous->span);
    *previous = (LastCode){0};
    follower->last_end = follower->gap_start = NO_TIME;
}

static void end_thread(Follower *follower)
{
    end_stretch(follower);
    g_clear_pointer(&follower->filter, context_filter_free);
    g_clear_pointer(&follower->tags, g_free);
    g_clear_pointer(&follower->broken, g_hash_table_unref);
}

static void begin_thread(Follower *follower, const Span *span)
{
    follower->thread = span->thread;
    follower->contexts = span->tree->contexts;
    follower->recorder_pauses =
        software_pauses(follower->session->recording->software,
                        schedule_thread(follower->session->schedule, span->thread)->tid);
    follower->decisions = follower->session->trace->stack_indexes[span->thread]->decisions;
    follower->parks_tasks = parked_calls_begin_thread(follower->parked, span->thread);
    follower->joins_tasks = follower->parks_tasks && follower->watcher->joins_parked;
    follower->filter = context_filter_new(follower->selection, follower->session->image, span->tree);
    follower->tags = g_new0(ContextTag, span->tree->count);
    follower->rank = follower->accounted_rank = 0;
    follower->instructions = 0;
    follower->broken = g_hash_table_new(NULL, NULL);
}

// Calls cannot be followed through an execution that is not selected.
static void go_to_execution(Follower *follower, uint32_t wanted)
{
    const Schedule *schedule = follower->session->schedule;
    const uint32_t *executions = (uint32_t *)schedule_thread(schedule, follower->thread)->executions->data;
    for (; executions[follower->rank] != wanted; follower->rank++)
        if (!selection_has_execution(follower->selection, schedule, executions[follower->rank]))
            end_stretch(follower);
}

// Takes the slice's runs up to its first run of code, and returns the run after that.
static const Run *begin_slice(Follower *follower, const Slice *slice)
{
    const Span *span = slice->span;
    if (span->thread != follower->thread) {
        end_thread(follower);
        begin_thread(follower, span);
    }
    go_to_execution(follower, span->execution);
    follower->blank_call = (Call){.from = span->position, .thread = span->thread};

    const Run *run = span->runs + slice->first_run, *end = span->runs + slice->end_run;
    for (; run < end && run->kind != RUN_CODE; run++)
        if (run->kind == RUN_GAP)
            take_gap(follower, span, run);
    if (run == end)
        return end;

    if (follower->previous.run && run->time != follower->previous.run->time)
        take_new_time(follower, span, run);
    take_code(follower, slice, run);
    span_unref(follower->previous.span);
    follower->previous = (LastCode){.run = run,
                                    .span = span_ref(span),
                                    .end_step = slice->end_step,
                                    .instructions = follower->instructions - slice->first_step};
    if (run->exit == INSTRUCTION_FAR_CALL)
        begin_system_call(follower);
    return run + 1;
}

// The call or stub at the top ends as flow goes on at `run`, which comes right after the last code.
INLINE void close_top(Follower *follower, const Run *run, CallEnding ending)
{
    follower->last_end = MAX(follower->last_end, run->time);
    OpenCall *open = &follower->open[--follower->depth];
    if (open->tag) {
        CallBoundary end = point_after_last(follower, follower->last_end);
        report(follower, open, &end, ending);
    }
}

INLINE void open_top(Follower *follower, const Slice *slice, const Run *run)
{
    OpenCall *open = &follower->open[follower->depth];
    open->context = run->context;
    begin_call(follower, open, slice, run);
    follower->first_untimed = MIN(follower->first_untimed, follower->depth);
    follower->depth++;
}

// The quick way for the three commonest steps within a slice: a call, a return, and a stub's jump to its
// function. False if the run needs take_code(), which does the same for these.
INLINE bool take_plain_step(Follower *follower, const Slice *slice, const Run *run)
{
    const Run *last = follower->previous.run;
    if (run != last + 1 || last->target != run->place || run->switched || run->task_switch != NO_DECISION ||
        follower->system_call.tag || run->context == ROOT_CONTEXT || last->context == ROOT_CONTEXT)
        return false;

    const Context *from = &follower->contexts[last->context], *to = &follower->contexts[run->context];
    if (last->exit == INSTRUCTION_RETURN) {
        if (from->parent != run->context || from->kind != FRAME_CALL || run->entered ||
            !context_returns_to(from, run->place) || follower->depth <= follower->resumed_depth)
            return false;
        close_top(follower, run, CALL_RETURNED);
        return true;
    }

    if (from->flags & CONTEXT_STUB && to->parent == from->parent && to != from)
        close_top(follower, run, CALL_JUMPED_OUT);
    else if (to->parent != last->context || follower->depth == follower->capacity)
        return false;
    open_top(follower, slice, run);
    return true;
}

static bool needs_step(const Follower *follower, const Run *run)
{
    return run->context != follower->previous.run->context || run->entered || run->switched ||
           run->task_switch != NO_DECISION || follower->is_after_gap || follower->system_call.tag;
}

static bool follow_slice(void *data, const Slice *slice)
{
    Follower *follower = data;
    const Run *end = slice->span->runs + slice->end_run;
    for (const Run *run = begin_slice(follower, slice); run < end; run++) {
        if (run->kind == RUN_CODE) {
            if (run->time != follower->previous.run->time)
                take_new_time(follower, slice->span, run);
            if (!take_plain_step(follower, slice, run) && needs_step(follower, run))
                take_code(follower, slice, run);
            follower->previous.run = run;
            if (run->exit == INSTRUCTION_FAR_CALL)
                begin_system_call(follower);
        } else if (run->kind == RUN_GAP) {
            take_gap(follower, slice->span, run);
        }
    }
    follower->instructions += slice->end_step - slice->first_step;
    return !follower->has_stopped;
}

static void note_partial_calls(const Follower *follower, Notes *notes)
{
    const uint64_t *breaks = follower->breaks_by_cause;
    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (breaks[cause] >= MANY_PARTIAL_CALLS)
            notes_count(notes, breaks[cause], "calls that are partial because of gaps from %s",
                        gap_cause_name(cause));
    if (breaks[BREAK_NEVER_RESUMED] >= MANY_PARTIAL_CALLS)
        notes_count(
            notes, breaks[BREAK_NEVER_RESUMED],
            "calls that are partial because their user-level thread was parked, and was not seen to go on");
    if (breaks[BREAK_TASK_UNKNOWN] >= MANY_PARTIAL_CALLS)
        notes_count(notes, breaks[BREAK_TASK_UNKNOWN],
                    "calls that are partial because their user-level thread was parked, and never went on or "
                    "could not be told from others");
    if (breaks[BREAK_UNEXPLAINED] >= MANY_PARTIAL_CALLS)
        notes_count(notes, breaks[BREAK_UNEXPLAINED],
                    "calls that are partial because they ended in code that was not traced");
}

bool calls_check_source(const Session *session, const Selection *selection, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return false;
    const char *path = session->recording->path;
    if (!source.is_pt && session->recording->streams->len > 0)
        return error_fail(error, "%s: samples do not show where calls begin and end; choose the PT event",
                          path);
    if (!source.is_pt || !session->recording->pt.has_flow)
        return error_fail(
            error, "%s holds %s where calls begin and end; record with `" CALLS_RECORD_COMMAND "`", path,
            source.is_pt ? "a trace without branches, which does not show" : "samples, which do not show");
    return true;
}

bool calls_follow(Session *session, const Selection *selection, const CallWatcher *watcher, Notes *notes,
                  Progress *progress, GError **error)
{
    g_assert(!(watcher->joins_parked && watcher->enter));
    if (!calls_check_source(session, selection, error) ||
        !parked_calls_prepare(session, selection, progress, error))
        return false;

    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    Follower follower = {.session = session,
                         .hiding = hiding,
                         .selection = selection,
                         .watcher = watcher,
                         .progress = progress,
                         .clock = call_clock(session),
                         .break_cause = BREAK_UNEXPLAINED,
                         .system_calls.session = session,
                         .thread = NO_INDEX};
    follower.parked = parked_calls_new(
        session, selection,
        (TaskOutput){.session = session, .watcher = watcher, .data = &follower, .report = deliver_parked});
    Walk walk = {.needs_stacks = true, .detail = SPAN_TRANSFERS, .visit = follow_slice, .data = &follower};
    bool is_done = walk_flow(session, selection, &walk, progress, error);
    follower.has_stopped |= !is_done;
    end_thread(&follower);
    parked_calls_finish(follower.parked);
    g_free(follower.open);
    system_call_reader_clear(&follower.system_calls);

    gap_counts_note(follower.gaps_by_cause, notes);
    if (watcher->joins_parked)
        note_partial_calls(&follower, notes);
    return is_done && progress_check(progress, error);
}
