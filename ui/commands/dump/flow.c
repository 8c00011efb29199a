#include "ui/commands/dump/flow.h"

#include "model/overview/crash.h"
#include "model/pt/span_find.h"
#include "model/pt/walk.h"
#include "model/session/thread_name.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/frames.h"

#include <inttypes.h>

typedef struct {
    Dump *dump;
    Session *session;
    ContextFilter *filter;    // NULL without contexts
    uint32_t named_execution; // the execution whose heading was printed last
    GArray *last_slices;      // for --last: Slice, newest first, each with a reference to its span
    uint64_t gaps[GAP_CAUSE_COUNT];

    // Of the thread that is being dumped.
    uint32_t thread;
    bool has_crashed;
    Crash crash;

    // Of the slice that is being dumped.
    const Slice *slice;
    Position position;
    DumpRow row;
} FlowDump;

static bool is_selected(FlowDump *state, const Run *run, Place place)
{
    return !state->filter || context_filter_matches(state->filter, run->context, place);
}

// Returns whether a line may be printed now, and prints a heading before an execution's first line.
static bool begin_line(FlowDump *state)
{
    if (!dump_is_printing(state->dump))
        return false;

    uint32_t execution = state->slice->span->execution;
    if (state->named_execution != execution) {
        g_autoptr(GString) owner = g_string_new(NULL);
        dump_describe_owner(owner, &state->row);
        table_comment(state->dump->table, "execution %u%s", execution + 1, owner->str);
        state->named_execution = execution;
    }
    return true;
}

// In JSON, which has no comments, the row of the last instruction that ran tells of the crash.
static void attach_crash(const FlowDump *state)
{
    const Crash *crash = &state->crash;
    g_autofree char *instruction = crash_instruction(state->session, crash);
    g_autoptr(GString) json = g_string_new(NULL);
    g_string_printf(json,
                    "{\"kind\": \"%s\", \"ip\": \"%" PRIx64 "\", \"instruction\": \"%s\", \"bad_address\": ",
                    crash_kind_name(crash->kind), crash->address, instruction);
    if (crash->has_bad_address)
        g_string_append_printf(json, "\"%" PRIx64 "\"}", crash->bad_address);
    else
        g_string_append(json, "null}");
    table_extend_row(state->dump->table, "crash", json->str);
}

// Adds the row of the run's instruction at `index`, which lies `offset` bytes into it.
static void add_row(FlowDump *state, const Run *run, uint32_t index, uint32_t offset)
{
    uint32_t step = run->step + index;
    if (step < state->slice->first_step || step >= state->slice->end_step ||
        !is_selected(state, run, run->place + offset))
        return;

    state->position.step = step;
    state->row.at = (DumpLocation){.address = run->address + offset, .place = run->place + offset};
    state->row.length = run->lengths[index];
    state->row.revision = run->revision;
    bool is_printed = begin_line(state);
    bool is_last = state->has_crashed && position_equal(state->position, state->crash.last);
    if (is_printed && is_last)
        attach_crash(state);
    dump_row(state->dump, &state->row);
    if (is_printed && is_last) {
        g_autofree char *text = crash_describe(state->session, &state->crash);
        table_comment(state->dump->table, "crash: %s", text);
    }
}

static void add_instructions(FlowDump *state, const Run *run)
{
    for (uint32_t index = 0, offset = 0; index < run->instructions; offset += run->lengths[index++])
        add_row(state, run, index, offset);
}

// The run-time address of `place`, if the flow from `run` on resumes there. Otherwise 0.
static uint64_t address_ahead(const Run *run, const Run *end, Place place)
{
    while (run < end && run->kind != RUN_CODE && run->kind != RUN_GAP && run->kind != RUN_INTERRUPT)
        run++;
    return run < end && run->place == place ? run->address : 0;
}

// The run-time address of the run's branch target, or 0 if it is not known.
static uint64_t target_address(const FlowDump *state, const Run *run)
{
    if (run->target == NO_PLACE)
        return 0;
    if (place_binary(run->target) == place_binary(run->place))
        return run->address + (run->target - run->place);

    // A place does not say where another binary was loaded, but the flow that follows does.
    const Span *span = state->slice->span;
    uint64_t address = address_ahead(run + 1, span->runs + span->run_count, run->target);
    if (address != 0)
        return address;

    g_autoptr(HeldSpan) next = span_next(state->session, span, NULL);
    return next ? address_ahead(next->runs, next->runs + next->run_count, run->target) : 0;
}

static void add_branch(FlowDump *state, const Run *run)
{
    if (!run->taken)
        return;

    state->row.kind = dump_branch_kind(run->exit);
    if (dump_is_printing(state->dump))
        state->row.target = (DumpLocation){.address = target_address(state, run), .place = run->target};
    add_row(state, run, run->instructions - 1U, (uint32_t)(run_last_place(run) - run->place));
}

static const char *call_kind(const FlowDump *state, const Run *run)
{
    const ContextTree *tree = state->slice->span->tree;
    if (tree->contexts[run->context].kind == FRAME_SYSTEM_CALL)
        return "system-call";

    uint8_t marks = frames_entry_marks(tree, run->context);
    if (marks & MARK_TAIL_CALL)
        return "tail-call";
    if (marks & MARK_INTERRUPT)
        return "interrupt";
    return "call";
}

static void add_call(FlowDump *state, const Run *run)
{
    if (!run->entered ||
        hiding_covers_function(state->dump->hiding, state->slice->span->tree->contexts[run->context].callee))
        return;
    state->row.kind = call_kind(state, run);
    add_row(state, run, 0, 0);
}

static void add_gap(FlowDump *state, const Run *run)
{
    const char *cause = gap_cause_name(run->cause), *word = run->goes_on ? "gap goes on" : "gap";
    if (run->place == NO_PLACE)
        table_comment(state->dump->table, "%s: %s", word, cause);
    else
        table_comment(state->dump->table, "%s: %s in %s", word, cause,
                      image_function_name(state->session->image, run->place));

    if (!run->goes_on)
        state->gaps[run->cause]++;
}

static void add_exec(const FlowDump *state, const Run *run)
{
    const char *name = thread_name_from_exec(state->session, state->thread, run->time);
    table_comment(state->dump->table, "exec%s%s", name ? " of " : "", name ? name : "");
}

static void add_event(FlowDump *state, const Run *run)
{
    static const char *const words[] = {[RUN_INTERRUPT] = "interrupt",
                                        [RUN_TRANSACTION_BEGIN] = "transaction begins",
                                        [RUN_TRANSACTION_COMMIT] = "transaction commits",
                                        [RUN_TRANSACTION_ABORT] = "transaction aborts"};

    // A long gap has a run in each PSB block. The reader needs only the first.
    bool repeats =
        run->kind == RUN_GAP && run->goes_on && state->named_execution == state->slice->span->execution;
    if (repeats || !is_selected(state, run, NO_PLACE) || !begin_line(state))
        return;

    if (run->kind == RUN_GAP)
        add_gap(state, run);
    else if (run->kind == RUN_EXEC)
        add_exec(state, run);
    else if (run->kind == RUN_PTWRITE)
        table_comment(state->dump->table, "ptwrite 0x%" PRIx64, run->value);
    else
        table_comment(state->dump->table, "%s", words[run->kind]);
}

static void begin_slice(FlowDump *state, const Slice *slice)
{
    const Span *span = slice->span;
    context_filter_follow(&state->filter, state->dump->request->selection, state->session->image, span->tree);

    const Execution *execution = schedule_execution(state->session->schedule, span->execution);
    const Thread *thread = schedule_thread(state->session->schedule, span->thread);
    if (state->thread != span->thread)
        state->has_crashed =
            crash_find(state->session, span->thread, &state->crash, state->dump->request->progress);
    state->thread = span->thread;

    state->slice = slice;
    state->position = span->position;
    state->row = (DumpRow){.time = NO_TIME,
                           .cpu = execution->cpu,
                           .pid = execution->pid,
                           .tid = thread->tid,

                           .position = &state->position,
                           .tree = span->tree};
}

static bool dump_slice(void *data, const Slice *slice)
{
    static void (*const add_code[])(FlowDump *, const Run *) = {
        [DUMP_INSTRUCTIONS] = add_instructions, [DUMP_BRANCHES] = add_branch, [DUMP_CALLS] = add_call};
    FlowDump *state = data;
    begin_slice(state, slice);

    for (size_t i = slice->first_run; i < slice->end_run; i++) {
        const Run *run = &slice->span->runs[i];
        state->row.time = run->time;
        state->row.comm = thread_name_in_code(state->session, state->thread, run->time, run->place,
                                              run->kind == RUN_CODE ? run->address : 0);
        state->row.mode = run->mode;
        state->row.context = run->context;
        if (run->kind == RUN_CODE)
            add_code[state->dump->kind](state, run);
        else
            add_event(state, run);
    }

    if (state->dump->is_counting) {
        span_ref(slice->span);
        g_array_append_vals(state->last_slices, slice, 1);
    }
    return dump_wants_more(state->dump);
}

static void slice_clear(void *slice)
{
    span_unref(((Slice *)slice)->span);
}

bool dump_flow(Dump *dump, GError **error)
{
    const Request *request = dump->request;
    g_autoptr(GArray) last_slices = g_array_new(false, false, sizeof(Slice));
    g_array_set_clear_func(last_slices, slice_clear);
    FlowDump state = {.dump = dump,
                      .session = request->session,
                      .named_execution = NO_INDEX,
                      .thread = NO_INDEX,
                      .last_slices = last_slices};

    Walk walk = {
        .needs_stacks = dump->kind == DUMP_CALLS || request->selection->contexts->len > 0 ||
                        fields_need_stacks(dump->fields),
        .backwards = dump->is_counting,
        .visit = dump_slice,
        .data = &state,
    };
    bool done = walk_flow(request->session, request->selection, &walk, request->progress, error);

    // With --last, the walk only counted rows and kept the slices that contain them.
    dump_start_printing(dump);
    for (guint i = last_slices->len; done && i-- > 0;)
        dump_slice(&state, &g_array_index(last_slices, Slice, i));

    context_filter_free(state.filter);
    gap_counts_note(state.gaps, request->notes);
    return done;
}
