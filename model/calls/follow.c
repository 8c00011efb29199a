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

#include "decode/pt/cpu_timeline.h"
#include "model/pt/span_find.h"
#include "model/pt/walk.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/hiding.h"

typedef struct {
    Call call;
    void *tag;                            // NULL for a frame that is not reported
    uint64_t off_cpu_before, gaps_before; // the thread's sums at the call's start
    ContextId context;
} OpenCall;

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

    // Of the current thread.
    uint32_t thread;
    const Context *contexts;
    ContextFilter *filter;
    ContextTag *tags;       // by ContextId
    GHashTable *broken;     // by function: how many of its calls broke off, and have not been seen since
    guint rank;             // of the current execution, among the thread's
    guint accounted_rank;   // of the execution that `off_cpu` reaches
    uint64_t instructions;  // before the current slice
    uint64_t off_cpu, gaps; // sums so far

    OpenCall *open; // by level, outermost first
    uint32_t depth, capacity;
    LastCode previous;
    bool is_after_gap;
} Follower;

// When and how the calls that are open end.
typedef struct {
    uint64_t time;
    uint32_t first_returned, end_returned; // the calls at these levels return
    CallEnding others;                     // how the other calls end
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

static void report(Follower *follower, OpenCall *open, uint64_t time, CallEnding ending)
{
    const LastCode *previous = &follower->previous;
    uint32_t end_step = MIN(previous->run->step + previous->run->instructions, previous->end_step);
    Call *call = &open->call;
    call->to = previous->span->position;
    call->to.step = end_step - 1;
    call->end = time;
    call->instructions = previous->instructions + end_step - call->first_instruction;
    call->in_recorder = session_time_in_recorder(follower->session, call->thread, call->start, time);
    call->off_cpu = follower->off_cpu - open->off_cpu_before;
    call->ending = (uint8_t)ending;
    call->misses_code = follower->gaps != open->gaps_before;

    if (ending == CALL_UNSEEN)
        set_broken(follower, call->function, count_broken(follower, call->function) + 1);
    if (!follower->has_stopped)
        follower->has_stopped = !follower->watcher->leave(follower->watcher->data, open->tag, call);
}

// Ends all open calls but the outermost `kept`.
static void close_calls(Follower *follower, uint32_t kept, CallExit exit)
{
    while (follower->depth > kept) {
        uint32_t level = --follower->depth;
        bool returned = level >= exit.first_returned && level < exit.end_returned;
        if (follower->open[level].tag)
            report(follower, &follower->open[level], exit.time, returned ? CALL_RETURNED : exit.others);
    }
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

// Ends the frames above the first `kept`, as flow goes on at `run`.
static void leave_for(Follower *follower, uint32_t kept, const Span *span, const Run *run)
{
    if (follower->depth <= kept)
        return;

    const LastCode *previous = &follower->previous;
    bool is_followed = is_target(follower, span, run);
    bool is_adjacent =
        span == previous->span ? run == previous->run + 1 : span->execution == previous->span->execution;
    bool is_next = is_followed && is_adjacent;
    CallExit exit = {.time = is_next ? run->time : previous->run->time,
                     .others = is_followed ? CALL_JUMPED_OUT : CALL_UNSEEN};

    if (has_returned(follower) && returning_level(follower) >= kept) {
        exit.first_returned = returning_level(follower);
        exit.end_returned = follower->depth;
    } else if (!is_followed) {
        exit = exit_out_of_sight(follower, kept, run);
    }
    close_calls(follower, kept, exit);
}

// Ends all open calls as partial.
static void break_off(Follower *follower)
{
    if (follower->previous.run)
        close_calls(follower, 0, (CallExit){.time = follower->previous.run->time, .others = CALL_UNSEEN});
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

static void *find_tag(Follower *follower, ContextId id)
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
    return known->tag;
}

static void begin_call(Follower *follower, OpenCall *open, const Slice *slice, const Run *run)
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

    open->off_cpu_before = follower->off_cpu;
    open->gaps_before = follower->gaps;
    open->call = (Call){.function = function,
                        .from = slice->span->position,
                        .start = run->time,
                        .first_instruction = follower->instructions + step - slice->first_step,
                        .thread = follower->thread,
                        .has_start = has_start,
                        .is_rest = !has_start && count_broken(follower, function) > 0};
    open->call.from.step = step;

    if (open->call.is_rest)
        set_broken(follower, function, count_broken(follower, function) - 1);
    if (follower->watcher->enter && !follower->has_stopped)
        follower->watcher->enter(follower->watcher->data, open->tag, &open->call);
}

static void open_calls(Follower *follower, const Slice *slice, const Run *run)
{
    uint32_t depth = follower->contexts[run->context].depth;
    if (depth > follower->capacity) {
        follower->capacity = 2 * depth;
        follower->open = g_renew(OpenCall, follower->open, follower->capacity);
    }

    ContextId id = run->context;
    for (uint32_t level = depth; level > follower->depth; id = follower->contexts[id].parent)
        follower->open[--level].context = id;
    while (follower->depth < depth)
        begin_call(follower, &follower->open[follower->depth++], slice, run);
}

static void take_code(Follower *follower, const Slice *slice, const Run *run)
{
    if (run->switched)
        break_off(follower);
    else if (follower->previous.run)
        leave_for(follower, count_kept(follower, slice->span, run), slice->span, run);

    if (follower->accounted_rank != follower->rank)
        account_for_pauses(follower);
    open_calls(follower, slice, run);
    follower->is_after_gap = false;
}

// Whether the open calls go on after a gap. Flow is found again at the next packet with an address. A
// compressed return has no address, so by then known code may have run unseen, and have ended and begun any
// number of calls. The return from the kernel always has an address.
static bool keeps_calls(const Follower *follower, const Run *gap)
{
    bool hides_kernel = address_is_kernel(place_address(gap->place)) &&
                        !address_is_kernel(place_address(follower->previous.run->place));
    return gap->cause == GAP_MISSING_CODE &&
           (follower->session->recording->pt.has_all_returns || hides_kernel || gap->goes_on);
}

static void take_gap(Follower *follower, const Span *span, const Run *gap)
{
    follower->gaps_by_cause[gap->cause] += !gap->goes_on;
    if (follower->previous.run && has_returned(follower))
        leave_for(follower, count_kept(follower, span, gap), span, gap);
    if (follower->previous.run && !keeps_calls(follower, gap))
        break_off(follower);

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

    break_off(follower);
    span_unref(previous->span);
    *previous = (LastCode){0};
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
    follower->filter = context_filter_new(follower->selection, follower->session->image, span->tree);
    follower->tags = g_new0(ContextTag, span->tree->count);
    follower->rank = follower->accounted_rank = 0;
    follower->instructions = 0;
    follower->broken = g_hash_table_new(NULL, NULL);
}

// Calls cannot be followed through an execution that is not selected, or was not traced.
static void go_to_execution(Follower *follower, uint32_t wanted)
{
    const Schedule *schedule = follower->session->schedule;
    const uint32_t *executions = (uint32_t *)schedule_thread(schedule, follower->thread)->executions->data;
    for (; executions[follower->rank] != wanted; follower->rank++)
        if (schedule_execution(schedule, executions[follower->rank])->stream == NO_INDEX ||
            !selection_has_execution(follower->selection, schedule, executions[follower->rank]))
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

    const Run *run = span->runs + slice->first_run, *end = span->runs + slice->end_run;
    for (; run < end && run->kind != RUN_CODE; run++)
        if (run->kind == RUN_GAP)
            take_gap(follower, span, run);
    if (run == end)
        return end;

    take_code(follower, slice, run);
    span_unref(follower->previous.span);
    follower->previous = (LastCode){.run = run,
                                    .span = span_ref(span),
                                    .end_step = slice->end_step,
                                    .instructions = follower->instructions - slice->first_step};
    return run + 1;
}

static bool follow_slice(void *data, const Slice *slice)
{
    Follower *follower = data;
    const Run *end = slice->span->runs + slice->end_run;
    for (const Run *run = begin_slice(follower, slice); run < end; run++) {
        if (run->kind == RUN_CODE) {
            if (run->context != follower->previous.run->context || run->entered || run->switched ||
                follower->is_after_gap)
                take_code(follower, slice, run);
            follower->previous.run = run;
        } else if (run->kind == RUN_GAP) {
            take_gap(follower, slice->span, run);
        }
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
    if (!calls_check_source(session, selection, error))
        return false;

    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    Follower follower = {.session = session,
                         .hiding = hiding,
                         .selection = selection,
                         .watcher = watcher,
                         .progress = progress,
                         .thread = NO_INDEX};
    Walk walk = {.needs_stacks = true, .detail = SPAN_TRANSFERS, .visit = follow_slice, .data = &follower};
    bool is_done = walk_flow(session, selection, &walk, progress, error);
    follower.has_stopped |= !is_done;
    end_thread(&follower);
    g_free(follower.open);

    gap_counts_note(follower.gaps_by_cause, notes);
    return is_done && progress_check(progress, error);
}
