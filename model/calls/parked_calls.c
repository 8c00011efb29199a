#include "model/calls/parked_calls.h"

#include "decode/x86/stack_pointer.h"
#include "model/pt/indexer.h"
#include "model/pt/stack_index.h"

enum {
    LONGEST_STACK_SWITCH = 1024 // bytes of a function before its call on another stack
};

struct ParkedCalls {
    Session *session;
    const Selection *selection;
    TaskOutput output;
    InstructionReader *reader;
    GHashTable *leaves_stack; // by call site: a bool

    int32_t pid;
    bool has_process;
    TaskPairing *pairing; // NULL if the process parks no tasks

    const Context *contexts;
    Stint stint;
    uint64_t previous_start; // of the thread's stint before
};

bool parked_calls_prepare(Session *session, const Selection *selection, Progress *progress, GError **error)
{
    if (!indexer_index_stacks(session, selection, progress, error))
        return false;

    g_autoptr(Selection) everything = selection_new();
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++)
        if (thread_parks_tasks(session, thread))
            return indexer_index_stacks(session, everything, progress, error);
    return true;
}

ParkedCalls *parked_calls_new(Session *session, const Selection *selection, TaskOutput output)
{
    ParkedCalls *parked = g_new(ParkedCalls, 1);
    *parked = (ParkedCalls){.session = session,
                            .selection = selection,
                            .output = output,
                            .reader = instruction_reader_new(),
                            .leaves_stack = g_hash_table_new(NULL, NULL)};
    parked->output.scheduler_calls = g_hash_table_new(NULL, NULL);
    return parked;
}

void parked_calls_finish(ParkedCalls *parked)
{
    task_pairing_finish(parked->pairing);
    g_clear_pointer(&parked->stint.unwindings, g_array_unref);
    g_hash_table_unref(parked->output.scheduler_calls);
    g_hash_table_unref(parked->leaves_stack);
    instruction_reader_free(parked->reader);
    g_free(parked);
}

static void begin_process(ParkedCalls *parked, uint32_t thread)
{
    const Schedule *schedule = parked->session->schedule;
    g_clear_pointer(&parked->pairing, task_pairing_finish);
    parked->pid = schedule_thread(schedule, thread)->pid;
    parked->has_process = true;

    for (; thread < schedule->threads->len && schedule_thread(schedule, thread)->pid == parked->pid;
         thread++) {
        if (thread_parks_tasks(parked->session, thread)) {
            parked->pairing =
                task_pairing_new(parked->session, parked->selection, parked->pid, &parked->output);
            return;
        }
    }
}

bool parked_calls_begin_thread(ParkedCalls *parked, uint32_t thread)
{
    if (!parked->has_process || schedule_thread(parked->session->schedule, thread)->pid != parked->pid)
        begin_process(parked, thread);

    g_clear_pointer(&parked->stint.unwindings, g_array_unref);
    parked->contexts = parked->session->trace->stack_indexes[thread]->tree->contexts;
    parked->stint = (Stint){.thread = thread};
    parked->previous_start = NO_TIME;
    return parked->pairing && thread_parks_tasks(parked->session, thread);
}

void parked_calls_note_gap(ParkedCalls *parked, uint64_t time, GapCause cause)
{
    if (parked->pairing)
        task_pairing_add_gap(parked->pairing, time, cause);
}

static bool follows_load(const ParkedCalls *parked, Place site)
{
    Binary *binary = image_binary(parked->session->image, place_binary(site));
    const Function *function = binary_function_at(binary, place_address(site));
    if (!function || (int64_t)function->start < 0) // the kernel's other stacks are no tasks
        return false;

    size_t size = 0, offset = place_address(site) - function->start;
    const uint8_t *code = binary_code(binary, function->start, &size);
    return code && offset <= MIN(size, LONGEST_STACK_SWITCH) &&
           stack_pointer_is_replaced(parked->reader, code, offset, false);
}

bool parked_calls_leaves_stack(ParkedCalls *parked, ContextId context)
{
    const Context *frame = &parked->contexts[context];
    if (frame->kind != FRAME_CALL || frame->site == NO_PLACE)
        return false;

    void *answer;
    if (!g_hash_table_lookup_extended(parked->leaves_stack, GSIZE_TO_POINTER(frame->site), NULL, &answer)) {
        answer = GINT_TO_POINTER(follows_load(parked, frame->site));
        g_hash_table_insert(parked->leaves_stack, GSIZE_TO_POINTER(frame->site), answer);
    }
    return answer != NULL;
}

bool parked_calls_have_seen_tasks(const ParkedCalls *parked)
{
    return task_pairing_has_seen_tasks(parked->pairing, parked->stint.thread);
}

JumpTarget parked_calls_jump_target(const ParkedCalls *parked, uint64_t since, uint64_t time)
{
    return task_pairing_jump_target(parked->pairing, parked->stint.thread, since, time);
}

static TaskFrame frame_for(ParkedCalls *parked, const OpenCall *open)
{
    const Context *context = &parked->contexts[open->context];
    TaskFrame frame = {
        .function = context->callee,
        .is_tail_call = context->kind == FRAME_TAIL_CALL || context->kind == FRAME_FOLDED,
        .has_left_stack =
            open->tag && open->call.has_start && parked_calls_leaves_stack(parked, open->context),
    };
    if (open->tag)
        frame.open = *open;
    if (!frame.is_tail_call && context_known_site(context) != NO_PLACE)
        frame.return_address = context->site + context->site_length;
    return frame;
}

static void add_stint(ParkedCalls *parked, Stint stint, const OpenCall *calls, uint32_t count, DecisionId id)
{
    stint.ends_in_switch = id != NO_DECISION;
    stint.frames = g_array_sized_new(false, false, sizeof(TaskFrame), count);
    for (uint32_t i = 0; i < count; i++) {
        TaskFrame frame = frame_for(parked, &calls[i]);
        g_array_append_val(stint.frames, frame);
    }

    stint.parking = task_pairing_parking(parked->pairing, &stint, id);
    task_pairing_add(parked->pairing, &stint);
}

void parked_calls_end_stint(ParkedCalls *parked, CallBoundary end, const OpenCall *calls, uint32_t count,
                            DecisionId id)
{
    parked->stint.end = end;
    add_stint(parked, parked->stint, calls, count, id);
    parked->previous_start = parked->stint.start.time;
    parked->stint = (Stint){.thread = parked->stint.thread, .start = end};
}

void parked_calls_split_off(ParkedCalls *parked, CallBoundary end, const OpenCall *calls, uint32_t count,
                            DecisionId id)
{
    Stint stint = {.thread = parked->stint.thread, .start = parked->stint.start, .end = end};
    add_stint(parked, stint, calls, count, id);
}

void parked_calls_begin_stint(ParkedCalls *parked, CallBoundary start, const Run *run)
{
    Stint *stint = &parked->stint;
    stint->start = start;
    if (run->entered)
        return;

    stint->landing = run->place;
    stint->landing_function = parked->contexts[run->context].callee;
    const GArray *decisions = parked->session->trace->stack_indexes[stint->thread]->decisions;
    stint->is_known_to_first_pass = task_switch_at(decisions, run->task_switch)->resumes != NO_DECISION;
    stint->resumes = task_pairing_resumed(parked->pairing, stint, parked->previous_start, run->task_switch);
}

void parked_calls_unwind(ParkedCalls *parked, TaskUnwinding unwinding)
{
    Stint *stint = &parked->stint;
    if (stint->landing == NO_PLACE)
        return;

    if (!stint->unwindings)
        stint->unwindings = g_array_new(false, false, sizeof(TaskUnwinding));
    g_array_append_val(stint->unwindings, unwinding);
}
