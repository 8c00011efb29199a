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
#include "model/calls/follow_tasks.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"

// Flow goes on under none of the open frames. A new thread or program starts so, by a return from the kernel.
static void leave_all(Follower *follower)
{
    const Run *last = follower->previous.run;
    if (!last || last->exit != INSTRUCTION_FAR_RETURN || follower->is_after_gap) {
        // Where the kernel is not traced, a new program follows directly on `execve`.
        bool follows_system_call = last && !follower->is_after_gap && run_makes_system_call(last);
        open_calls_break_off(follower, 0, follows_system_call ? BREAK_EDGE : BREAK_UNEXPLAINED);
        return;
    }

    uint32_t kept = follower->depth;
    while (kept > 0 && address_is_kernel(place_address(follower_context(follower, kept - 1)->callee)))
        kept--;
    open_calls_close(follower, kept, (CallExit){.time = last->time, .others = CALL_RETURNED});
    open_calls_break_off(follower, 0, BREAK_EDGE);
}

// Flow goes on at the run, within the same task.
static void take_step(Follower *follower, const Slice *slice, const Run *run)
{
    if (run->switched)
        leave_all(follower);
    else if (follower->previous.run)
        open_calls_leave_for(follower, open_calls_count_kept(follower, slice->span, run), slice->span, run);

    if (follower->accounted_rank != follower->rank)
        open_calls_account_for_pauses(follower);
    open_calls_report_gap(follower, run->time);
    if (follower->system_call.tag && !address_is_kernel(place_address(run->place)))
        open_calls_end_system_call(follower, run->time, CALL_RETURNED);
    open_calls_enter(follower, slice, run);
}

static void take_code(Follower *follower, const Slice *slice, const Run *run)
{
    if (!follow_tasks_take_switch(follower, slice, run))
        take_step(follower, slice, run);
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
    if (follower->previous.run && follower->depth > 0 && follower_has_returned(follower))
        open_calls_leave_for(follower, open_calls_count_kept(follower, span, gap), span, gap);
    if (follower->previous.run && !keeps_calls(follower, gap)) {
        open_calls_break_off(follower, 0, gap->cause);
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
        if (next && !next->switched &&
            (follower_has_returned(follower) || follower_is_target(follower, span, next)))
            open_calls_leave_for(follower, open_calls_count_kept(follower, span, next), span, next);
        else if (!next && follower_has_returned(follower))
            open_calls_close(follower, open_calls_returning_level(follower),
                             (CallExit){.time = previous->run->time, .others = CALL_RETURNED});
    }

    follow_tasks_end_stretch(follower);
    open_calls_break_off(follower, 0, BREAK_EDGE);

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
    follower->instructions = follower->task_start = 0;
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
        open_calls_take_new_time(follower, span, run);
    take_code(follower, slice, run);
    span_unref(follower->previous.span);
    follower->previous = (LastCode){.run = run,
                                    .span = span_ref(span),
                                    .end_step = slice->end_step,
                                    .instructions = follower->instructions - slice->first_step};
    if (run->exit == INSTRUCTION_FAR_CALL)
        open_calls_begin_system_call(follower);
    return run + 1;
}

static bool follow_slice(void *data, const Slice *slice)
{
    Follower *follower = data;
    const Run *end = slice->span->runs + slice->end_run;
    const Run *run = begin_slice(follower, slice);
    for (; (run = open_calls_take_plain_runs(follower, slice, run)) < end; run++) {
        if (run->kind == RUN_GAP) {
            take_gap(follower, slice->span, run);
            continue;
        }

        take_code(follower, slice, run);
        follower->previous.run = run;
        if (run->exit == INSTRUCTION_FAR_CALL)
            open_calls_begin_system_call(follower);
    }
    follower->instructions += slice->end_step - slice->first_step;
    return !follower->has_stopped;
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
    return calls_follow_walker(session, selection, NULL, watcher, notes, progress, error);
}

bool calls_follow_walker(Session *session, const Selection *selection, const FlowWalker *walker,
                         const CallWatcher *watcher, Notes *notes, Progress *progress, GError **error)
{
    g_assert(!(watcher->joins_parked && watcher->enter));
    if (!calls_check_source(session, selection, error) ||
        !parked_calls_prepare(session, selection, progress, error))
        return false;

    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    g_autoptr(Selection) at_any_time = selection_at_any_time(selection);
    Follower follower = {.session = session,
                         .hiding = hiding,
                         .selection = at_any_time,
                         .watcher = watcher,
                         .progress = progress,
                         .clock = call_clock(session),
                         .break_cause = BREAK_UNEXPLAINED,
                         .system_calls.session = session,
                         .thread = NO_INDEX};
    follower.parked =
        parked_calls_new(session, selection,
                         (TaskOutput){.session = session, .data = &follower, .report = open_calls_deliver});
    Walk walk = {.needs_stacks = true, .detail = SPAN_TRANSFERS, .visit = follow_slice, .data = &follower};
    bool is_done = walker ? walker->walk(walker->data, &walk, progress, error)
                          : walk_flow(session, selection, &walk, progress, error);
    follower.has_stopped |= !is_done;
    end_thread(&follower);
    parked_calls_finish(follower.parked);
    g_free(follower.open);
    system_call_reader_clear(&follower.system_calls);

    gap_counts_note(follower.gaps_by_cause, notes);
    if (watcher->joins_parked)
        call_breaks_note(follower.breaks_by_cause, notes);
    return is_done && progress_check(progress, error);
}
