#include "model/calls/open_calls.h"

#include "decode/input/software.h"
#include "unwind/stack_rules.h"

// For what runs once for each call.
#define INLINE static inline __attribute__((always_inline))

// The tag of a call that the watcher skips, but whose start tells when a task was parked.
static char unreported;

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

void open_calls_note_broken(Follower *follower, Place function)
{
    set_broken(follower, function, count_broken(follower, function) + 1);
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

void open_calls_deliver(void *data, void *tag, const Call *call, unsigned cause)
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

    if (ending == CALL_UNSEEN) {
        call->parks = follower->is_switching;
        open_calls_note_broken(follower, call->function);
    }
    deliver(follower, open->tag, call, follower->break_cause);
}

void open_calls_begin_system_call(Follower *follower)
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

void open_calls_end_system_call(Follower *follower, uint64_t time, CallEnding ending)
{
    if (!follower->system_call.tag || !follower->previous.run ||
        follower->depth > follower->system_call_level)
        return;

    CallBoundary end = follower_point_after_last(follower, time);
    report(follower, &follower->system_call, &end, ending);
    follower->system_call.tag = NULL;
}

// Flow leaves frames that are older than the stint.
static void unwind_task(Follower *follower, uint32_t kept, CallExit exit, const CallBoundary *end)
{
    TaskUnwinding unwinding = {.at = *end, .kind = UNWIND_BREAK, .cause = follower->break_cause};
    if (exit.landing && exit.first_returned < MIN(exit.end_returned, follower->resumed_depth)) {
        unwinding.kind = UNWIND_RETURN;
        unwinding.place = exit.landing->place;
        unwinding.function = follower->contexts[exit.landing->context].callee;
    } else if (exit.others == CALL_JUMPED_OUT && kept > 0) {
        unwinding.kind = UNWIND_JUMP;
        unwinding.function = follower_context(follower, kept - 1)->callee;
    }

    parked_calls_unwind(follower->parked, unwinding);
    follower->resumed_depth = kept;
}

// A system call rarely outlives the frame that made it. But sigreturn comes back to where the signal came.
static CallEnding ending_of_system_call(const Follower *follower, CallExit exit)
{
    bool is_sigreturn = follower_context(follower, follower->depth - 1)->flags & CONTEXT_RETURNED;
    return is_sigreturn && exit.landing && !follower->is_after_gap ? CALL_RETURNED : CALL_UNSEEN;
}

void open_calls_close(Follower *follower, uint32_t kept, CallExit exit)
{
    // A selection cuts a caller off at the last instruction's time, and its callee may have returned only
    // after that.
    follower->last_end = MAX(follower->last_end, exit.time);
    CallBoundary end = follower_point_after_last(follower, follower->last_end);
    if (kept < follower->resumed_depth)
        unwind_task(follower, kept, exit, &end);
    while (follower->depth > kept) {
        if (follower->system_call.tag)
            open_calls_end_system_call(follower, end.time, ending_of_system_call(follower, exit));
        uint32_t level = --follower->depth;
        bool returned = level >= exit.first_returned && level < exit.end_returned;
        if (follower->open[level].tag)
            report(follower, &follower->open[level], &end, returned ? CALL_RETURNED : exit.others);
    }
}

void open_calls_report_gap(Follower *follower, uint64_t end)
{
    if (follower->gap_start != NO_TIME && follower->watcher->gap && !follower->has_stopped)
        follower->watcher->gap(follower->watcher->data,
                               (Pause){.from = follower->gap_start, .to = end, .thread = follower->thread},
                               follower->gap_cause);
}

void open_calls_account_for_pauses(Follower *follower)
{
    const Schedule *schedule = follower->session->schedule;
    const Run *last = follower->previous.run;
    for (; follower->accounted_rank < follower->rank; follower->accounted_rank++) {
        Pause pause =
            pause_after(schedule, schedule_thread(schedule, follower->thread), follower->accounted_rank);
        uint64_t length = pause_length(follower->session, follower->thread, pause);
        if (length == 0 || !last || last->time == NO_TIME)
            continue;
        open_calls_report_gap(follower, pause.from);
        if (follower->gap_start != NO_TIME)
            follower->gap_start = pause.to;

        follower->off_cpu += length;
        if (follower->watcher->pause && !follower->has_stopped)
            follower->watcher->pause(follower->watcher->data, pause);
    }
}

uint32_t open_calls_returning_level(const Follower *follower)
{
    uint32_t level = follower->depth - 1;
    while (level > 0 && is_in_chain(follower_context(follower, level)))
        level--;
    return level;
}

// Flow comes back into the trace at `run`. The outermost of the frames that are left has returned only if the
// run begins at that frame's return address.
static CallExit exit_out_of_sight(Follower *follower, uint32_t kept, const Run *run)
{
    CallExit exit = {.time = follower->previous.run->time,
                     .first_returned = kept,
                     .end_returned = kept,
                     .others = CALL_UNSEEN};
    const Context *outermost = follower_context(follower, kept);
    if (run->kind != RUN_CODE || outermost->kind != FRAME_CALL ||
        outermost->site + outermost->site_length != run->place)
        return exit;

    exit.end_returned++;
    while (exit.end_returned < follower->depth && is_in_chain(follower_context(follower, exit.end_returned)))
        exit.end_returned++;
    open_calls_account_for_pauses(follower);
    exit.time = run->time;
    return exit;
}

// Whether the last return went elsewhere than to its call, as one that raises an exception does.
static bool is_return_misused(const Follower *follower, const Run *run)
{
    const Context *frame = follower_context(follower, open_calls_returning_level(follower));
    return follower->previous.run->target == run->place && run->kind == RUN_CODE &&
           frame->kind == FRAME_CALL && !frame->is_merged && frame->site + frame->site_length != run->place;
}

void open_calls_leave_for(Follower *follower, uint32_t kept, const Span *span, const Run *run)
{
    if (follower->depth <= kept)
        return;

    const LastCode *previous = &follower->previous;
    bool is_followed = follower_is_target(follower, span, run);
    bool is_adjacent = follower_stays_in_span(follower, span) ? run[-1].kind == RUN_CODE
                                                              : span->execution == previous->span->execution;
    bool is_next = is_followed && is_adjacent;
    CallExit exit = {.time = is_next ? run->time : previous->run->time,
                     .others = is_followed ? CALL_JUMPED_OUT : CALL_UNSEEN};

    if (follower_has_returned(follower) && open_calls_returning_level(follower) >= kept &&
        !is_return_misused(follower, run)) {
        exit.first_returned = open_calls_returning_level(follower);
        exit.end_returned = follower->depth;
    } else if (follower_has_returned(follower) && is_followed &&
               open_calls_returning_level(follower) < kept &&
               follower->contexts[run->context].depth == kept) {
        // A return into the chain of tail calls shows that one of its jumps was a call made by hand.
        exit.first_returned = kept;
        exit.end_returned = follower->depth;
    } else if (!is_followed) {
        exit = exit_out_of_sight(follower, kept, run);
    }
    exit.landing = run->kind == RUN_CODE ? run : NULL;
    open_calls_close(follower, kept, exit);
}

void open_calls_break_off(Follower *follower, uint32_t kept, unsigned cause)
{
    follower->break_cause = cause;
    if (follower->previous.run) {
        open_calls_close(follower, kept,
                         (CallExit){.time = follower->previous.run->time, .others = CALL_UNSEEN});
        open_calls_end_system_call(follower, follower->last_end, CALL_UNSEEN);
    }
    follower->break_cause = BREAK_UNEXPLAINED;
}

uint32_t open_calls_count_kept(const Follower *follower, const Span *span, const Run *run)
{
    ContextId id = run->context;
    uint32_t depth = follower->contexts[id].depth;
    for (; depth > 0 && (depth > follower->depth || follower->open[depth - 1].context != id); depth--)
        id = follower->contexts[id].parent;

    // A tail call back to a function that is still open goes on with that call, as a loop would.
    bool begins_anew =
        run->entered && depth > 0 && id == run->context &&
        (!follower_is_target(follower, span, run) || follower->previous.run->exit == INSTRUCTION_FAR_RETURN);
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
    if (!has_start)
        open->call.is_resumed = follower->is_switching && follower->is_resuming;

    if (follower->watcher->enter && !follower->has_stopped)
        follower->watcher->enter(follower->watcher->data, open->tag, &open->call);
}

void open_calls_enter(Follower *follower, const Slice *slice, const Run *run)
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

    for (; follower->depth < depth; follower->depth++)
        begin_call(follower, &follower->open[follower->depth], slice, run);
}

// A call begins at the last time that is known, and so truly somewhere between that time and the next.
void open_calls_take_new_time(Follower *follower, const Span *span, const Run *run)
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

// The call or stub at the top ends as flow goes on at `run`, which comes right after the last code.
INLINE void close_top(Follower *follower, const Run *run, CallEnding ending)
{
    follower->last_end = MAX(follower->last_end, run->time);
    OpenCall *open = &follower->open[--follower->depth];
    if (open->tag) {
        CallBoundary end = follower_point_after_last(follower, follower->last_end);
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
// function. False if the run needs the general way, which does the same for these.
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

const Run *open_calls_take_plain_runs(Follower *follower, const Slice *slice, const Run *run)
{
    const Run *end = slice->span->runs + slice->end_run;
    for (; run < end && run->kind != RUN_GAP; run++) {
        if (run->kind != RUN_CODE)
            continue;
        if (run->time != follower->previous.run->time)
            open_calls_take_new_time(follower, slice->span, run);
        if (!take_plain_step(follower, slice, run) && needs_step(follower, run))
            break;

        follower->previous.run = run;
        if (run->exit == INSTRUCTION_FAR_CALL)
            open_calls_begin_system_call(follower);
    }
    return run;
}
