#include "ui/views/flow/navigator.h"

#include "decode/binary/probes.h"
#include "ui/shell/label.h"
#include "ui/shell/list.h"
#include "ui/views/flow/stepper.h"
#include "ui/views/text/advice.h"

#define LAST_JUMP_MARK '\''

struct Navigator {
    StepperContext shared;
    const StepperType *type;
    void *stepper;
    bool is_placed;      // the stepper is somewhere
    char *failure;       // why the selection has no source, or NULL
    char *searched;      // the text of the last search, or NULL
    size_t chosen_frame; // counted from the innermost
};

void flow_request_clear(void *data)
{
    FlowRequest *request = data;
    g_free(request->text);
    g_clear_pointer(&request->selection, selection_free);
}

bool flow_request_selects(const FlowRequest *request)
{
    return request->action == ACTION_SELECT || request->action == ACTION_SELECT_RANGE ||
           request->action == ACTION_SELECT_CALL;
}

Navigator *navigator_new(Session *session)
{
    Navigator *navigator = g_new0(Navigator, 1);
    navigator->shared.session = session;
    navigator->shared.sources = source_texts_new(session->image);
    navigator->shared.probes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)probe_table_free);
    navigator->shared.folds_loops = true;
    return navigator;
}

void navigator_free(Navigator *navigator)
{
    if (navigator->type)
        navigator->type->destroy(navigator->stepper);
    g_clear_pointer(&navigator->shared.selection, selection_free);
    hiding_free(navigator->shared.hiding);
    g_hash_table_unref(navigator->shared.probes);
    source_texts_free(navigator->shared.sources);
    g_free(navigator->failure);
    g_free(navigator->searched);
    g_free(navigator);
}

static void use_stepper(Navigator *navigator, const StepperType *type)
{
    if (navigator->type == type)
        return;

    if (navigator->type)
        navigator->type->destroy(navigator->stepper);
    navigator->type = type;
    navigator->stepper = type->create(&navigator->shared);
    navigator->is_placed = false;
}

static bool is_cancelled(const Navigator *navigator)
{
    return !progress_check(navigator->shared.progress, NULL);
}

static Bookmark locate(const Navigator *navigator)
{
    if (!navigator->is_placed)
        return (Bookmark){.thread = NO_INDEX};
    return navigator->type->locate(navigator->stepper);
}

static void note_jump(Navigator *navigator, Bookmark origin)
{
    navigator->shared.marks[LAST_JUMP_MARK] = origin;
    navigator->shared.snapshot->has_jumped = true;
    navigator->is_placed = true;
}

static bool go(Navigator *navigator, const Destination *destination)
{
    Bookmark origin = locate(navigator);
    if (!navigator->type->go(navigator->stepper, destination))
        return false;

    note_jump(navigator, origin);
    return true;
}

static bool go_to_time(Navigator *navigator, uint32_t thread, uint64_t time)
{
    return go(navigator, &(Destination){.kind = TO_TIME, .thread = thread, .time = time});
}

static bool is_selected(const Selection *selection, const Thread *thread)
{
    return selection_list_has(selection->pids, thread->pid) &&
           selection_list_has(selection->tids, thread->tid);
}

// Goes to the nearest thread after `from` that has something to show, at the given time. With NO_INDEX for
// `from`, it starts at the first thread.
static bool go_to_other_thread(Navigator *navigator, uint32_t from, Direction direction, uint64_t time,
                               bool only_selected)
{
    const StepperContext *shared = &navigator->shared;
    uint32_t count = shared->session->schedule->threads->len, index = from;
    for (uint32_t i = from != NO_INDEX; i < count && !is_cancelled(navigator); i++) {
        index = (direction == FORWARDS ? index + 1 : index + count - 1) % count;
        const Thread *thread = schedule_thread(shared->session->schedule, index);
        if (only_selected && !is_selected(shared->selection, thread))
            continue;

        if (go_to_time(navigator, index, time))
            return true;
    }
    return false;
}

// Puts a stepper that is nowhere yet at the start of the selection. False if there is nothing to show.
static bool ensure_placed(Navigator *navigator)
{
    const Selection *selection = navigator->shared.selection;
    if (navigator->is_placed || navigator->failure)
        return !navigator->failure;

    if (selection->has_from &&
        go(navigator, &(Destination){.kind = TO_POSITION, .position = selection->from}))
        return true;
    if (selection->executions->len > 0) {
        uint32_t first = g_array_index(selection->executions, uint32_t, 0);
        if (go(navigator, &(Destination){.kind = TO_EXECUTION, .execution = first}))
            return true;
    }
    return go_to_other_thread(navigator, NO_INDEX, FORWARDS, selection->from_time, true);
}

// The steppers' cursors keep using the old Hiding for as long as the same frames are hidden.
static void take_hiding(StepperContext *shared, const Selection *selection)
{
    g_autoptr(Selection) wanted = selection_new_like(selection);
    g_autoptr(Selection) current =
        shared->selection ? selection_new_like(shared->selection) : selection_new();
    if (selection_equal(wanted, current))
        return;

    hiding_free(shared->hiding);
    shared->hiding = hiding_new(selection, shared->session->image);
    shared->hiding_version++;
}

static void take_selection(Navigator *navigator, const Selection *selection)
{
    StepperContext *shared = &navigator->shared;
    Bookmark origin = locate(navigator);
    Source source = shared->source;
    take_hiding(shared, selection);
    g_clear_pointer(&shared->selection, selection_free);
    g_clear_pointer(&navigator->failure, g_free);
    shared->selection = selection_copy(selection);

    g_autoptr(GError) error = NULL;
    if (!session_source(shared->session, selection, &shared->source, &error)) {
        navigator->failure = g_strdup(error->message);
        return;
    }

    use_stepper(navigator, shared->source.is_pt ? &trace_stepper : &sample_stepper);
    navigator->type->refresh(navigator->stepper);

    // Another event was chosen: go to the same thread and time in it.
    if (source.is_pt != shared->source.is_pt || (!source.is_pt && source.event != shared->source.event)) {
        navigator->is_placed = false;
        if (origin.is_set)
            go_to_time(navigator, origin.thread, origin.time);
    }
}

static void go_or_explain(Navigator *navigator, const Destination *destination)
{
    StepperContext *shared = &navigator->shared;
    if (destination->kind == TO_POSITION || destination->kind == TO_SAMPLE)
        use_stepper(navigator, destination->kind == TO_SAMPLE ? &sample_stepper : &trace_stepper);
    if (go(navigator, destination) || is_cancelled(navigator))
        return;

    const char *what = navigator->type == &trace_stepper ? "traced flow" : "selected samples";
    const char *where = destination->kind == TO_EXECUTION ? "That execution" : "That place";
    if (destination->kind == TO_THREAD || destination->kind == TO_TIME)
        where = snapshot_format(
            shared->snapshot, "%s",
            label_thread(schedule_thread(shared->session->schedule, destination->thread)).text);

    snapshot_complain(shared->snapshot, snapshot_format(shared->snapshot, "%s has no %s", where, what));
}

static bool find(Navigator *navigator, Query *query, Direction direction)
{
    Bookmark origin = locate(navigator);
    if (!navigator->type->search(navigator->stepper, query, direction))
        return false;
    note_jump(navigator, origin);
    return true;
}

static void find_gap(Navigator *navigator, Direction direction)
{
    FlowSnapshot *snapshot = navigator->shared.snapshot;
    g_autoptr(Query) query = query_new(navigator->shared.session->image, "gap", search_matches, NULL);
    if (navigator->type == &sample_stepper)
        snapshot_complain(
            snapshot, snapshot_format(snapshot, "Between any two samples lies a gap: %s and %s cross it",
                                      FLOW_KEY(ACTION_PREVIOUS_EXECUTION), FLOW_KEY(ACTION_NEXT_EXECUTION)));
    else if (!find(navigator, query, direction))
        snapshot_complain(snapshot, direction == FORWARDS ? "This thread has no later gap"
                                                          : "This thread has no earlier gap");
}

// Searches the other selected threads in turn, each from its start. Without a match, the stepper stays where
// it was.
static bool find_in_other_threads(Navigator *navigator, Query *query)
{
    StepperContext *shared = &navigator->shared;
    const Schedule *schedule = shared->session->schedule;
    Bookmark origin = locate(navigator);
    for (uint32_t i = 1; i < schedule->threads->len && !is_cancelled(navigator); i++) {
        Destination start = {
            .kind = TO_TIME, .thread = (origin.thread + i) % schedule->threads->len, .time = NO_TIME};
        const Thread *thread = schedule_thread(schedule, start.thread);
        if (!is_selected(shared->selection, thread) || !navigator->type->go(navigator->stepper, &start) ||
            !navigator->type->search(navigator->stepper, query, FORWARDS))
            continue;

        note_jump(navigator, origin);
        snapshot_say(shared->snapshot,
                     snapshot_format(shared->snapshot, "Found in %s", label_thread(thread).text));
        return true;
    }

    navigator->type->restore(navigator->stepper, &origin);
    return false;
}

// A new search that finds nothing tries the other direction, as it must at a thread's end, and then the other
// threads.
static void search(Navigator *navigator, const char *text, Direction direction)
{
    FlowSnapshot *snapshot = navigator->shared.snapshot;
    bool is_new = g_strcmp0(text, navigator->searched) != 0;
    g_free(navigator->searched);
    navigator->searched = g_strdup(text);

    g_autoptr(Query) query =
        query_new(navigator->shared.session->image, text, search_matches, navigator->shared.progress);
    if (find(navigator, query, direction))
        return;

    bool forwards = direction == FORWARDS;
    KeyLabel other_way = action_key(VIEW_FLOW, forwards ? ACTION_SEARCH_PREVIOUS : ACTION_SEARCH_NEXT);
    if (!is_new)
        snapshot_complain(snapshot, snapshot_format(snapshot, "No %s \"%s\" in this thread: %s looks %s",
                                                    forwards ? "later" : "earlier", text, other_way.text,
                                                    forwards ? "back" : "ahead"));
    else if (find(navigator, query, direction_opposite(direction)))
        snapshot_say(snapshot, snapshot_format(snapshot, "Found only %s: %s goes further %s",
                                               forwards ? "earlier" : "later", other_way.text,
                                               forwards ? "back" : "on"));
    else if (!find_in_other_threads(navigator, query))
        snapshot_complain(snapshot, snapshot_format(snapshot, "No \"%s\" in any selected thread", text));
}

static void go_to_mark(Navigator *navigator, int name)
{
    FlowSnapshot *snapshot = navigator->shared.snapshot;
    Bookmark mark = navigator->shared.marks[name], origin = locate(navigator);
    if (!mark.is_set) {
        snapshot_complain(snapshot, snapshot_format(snapshot, "There is no mark %c", name));
        return;
    }

    use_stepper(navigator, mark.is_sample ? &sample_stepper : &trace_stepper);
    navigator->type->restore(navigator->stepper, &mark);
    note_jump(navigator, origin);
}

// Reads the stack into the snapshot, and keeps the chosen frame within it. NULL if the stack is empty.
static const Frame *read_chosen_frame(Navigator *navigator)
{
    FlowSnapshot *snapshot = navigator->shared.snapshot;
    g_clear_pointer(&snapshot->stack, g_array_unref);
    snapshot->stack = navigator->type->read_stack(navigator->stepper, &snapshot->is_partial);
    navigator->chosen_frame = MIN(navigator->chosen_frame, MAX(snapshot->stack->len, 1) - 1);
    return snapshot_frame(snapshot, navigator->chosen_frame);
}

// The pattern has the frames from the chosen one outwards, up to the first that is not known.
static void select_context(Navigator *navigator)
{
    FlowSnapshot *snapshot = navigator->shared.snapshot;
    read_chosen_frame(navigator);

    size_t end = navigator->chosen_frame;
    while (snapshot_frame(snapshot, end) && !(snapshot_frame(snapshot, end)->marks & MARK_GAP))
        end++;
    if (end == navigator->chosen_frame) {
        snapshot_complain(snapshot, "No function is known here");
        return;
    }

    g_autofree char *pattern =
        frames_pattern(snapshot_frame(snapshot, end - 1), end - navigator->chosen_frame, PATTERN_NAMES);
    snapshot->context = snapshot_format(snapshot, "%s", pattern);
}

static void change_thread(Navigator *navigator, Direction direction)
{
    Bookmark origin = locate(navigator);
    if (go_to_other_thread(navigator, origin.thread, direction, origin.time, true))
        return;
    if (!go_to_other_thread(navigator, origin.thread, direction, origin.time, false))
        snapshot_complain(navigator->shared.snapshot, "No other thread has anything to show");
}

static void act(Navigator *navigator, Action action)
{
    StepperContext *shared = &navigator->shared;
    Bookmark origin = locate(navigator);
    switch (action) {
    case ACTION_NEXT_MODE:
        shared->granularity = (Granularity)((shared->granularity + 1) % GRANULARITY_COUNT);
        navigator->type->refresh(navigator->stepper);
        break;
    case ACTION_FOLD_LOOPS:
        shared->folds_loops = !shared->folds_loops;
        snapshot_say(shared->snapshot, shared->folds_loops ? "Loops are folded" : "Loops are listed in full");
        navigator->type->refresh(navigator->stepper);
        break;
    case ACTION_NEXT_THREAD:
    case ACTION_PREVIOUS_THREAD:
        change_thread(navigator, action_direction(action));
        break;
    case ACTION_NEXT_GAP:
    case ACTION_PREVIOUS_GAP:
        find_gap(navigator, action_direction(action));
        break;
    case ACTION_SELECT:
        select_context(navigator);
        break;
    default:
        if (navigator->type->act(navigator->stepper, action))
            shared->marks[LAST_JUMP_MARK] = origin;
    }
}

// Carries out a request that needs the stepper to be somewhere.
static void move(Navigator *navigator, const FlowRequest *request)
{
    StepperContext *shared = &navigator->shared;
    Bookmark origin = locate(navigator);
    const Frame *frame;
    shared->snapshot->message = NULL;

    switch (request->kind) {
    case REQUEST_STEP:
        navigator->type->step(navigator->stepper, request->count);
        break;
    case REQUEST_ROW:
        if (request->numbering == shared->numbering)
            navigator->type->step(navigator->stepper,
                                  request->count - navigator->type->row(navigator->stepper));
        break;
    case REQUEST_SEARCH:
        search(navigator, request->text, request->direction);
        break;
    case REQUEST_TIME:
        go_to_time(navigator, origin.thread, request->destination.time);
        break;
    case REQUEST_SET_MARK:
        g_assert(request->mark < MARK_NAMES);
        shared->marks[request->mark] = origin;
        break;
    case REQUEST_GO_TO_MARK:
        g_assert(request->mark < MARK_NAMES);
        go_to_mark(navigator, request->mark);
        break;
    case REQUEST_GO_TO_FRAME:
        frame = read_chosen_frame(navigator);
        if (frame && navigator->type->go_to_frame(navigator->stepper, frame))
            note_jump(navigator, origin);
        break;
    default:
        act(navigator, request->action);
    }

    if (!flow_request_selects(request))
        navigator->chosen_frame = 0;
}

static void carry_out(Navigator *navigator, const FlowRequest *request)
{
    bool may_move = !navigator->failure && !is_cancelled(navigator);
    switch (request->kind) {
    case REQUEST_SELECTION:
        take_selection(navigator, request->selection);
        break;
    case REQUEST_REFRESH:
        if (!navigator->failure)
            navigator->type->refresh(navigator->stepper);
        break;
    case REQUEST_GO:
        if (may_move)
            go_or_explain(navigator, &request->destination);
        navigator->chosen_frame = 0;
        break;
    case REQUEST_CHOOSE_FRAME:
        navigator->chosen_frame = (size_t)MAX((int64_t)navigator->chosen_frame + request->count, 0);
        if (may_move && ensure_placed(navigator))
            read_chosen_frame(navigator);
        break;
    default:
        if (may_move && ensure_placed(navigator))
            move(navigator, request);
    }
}

static void explain_emptiness(const Navigator *navigator, FlowSnapshot *snapshot)
{
    if (navigator->failure) {
        snapshot->reason = snapshot_format(snapshot, "There is no flow to show: %s.", navigator->failure);
        snapshot->advice = ADVICE_RECORD;
    } else if (is_cancelled(navigator)) {
        snapshot->reason = "Decoding was cancelled.";
        snapshot->advice = snapshot_format(snapshot, "Press %s to start again.", FLOW_KEY(ACTION_FIRST));
    } else if (navigator->type == &trace_stepper && navigator->shared.session->recording->pt.lacks_tnt) {
        snapshot->reason = "This trace does not say which way its conditional branches went.";
        snapshot->advice = "Record it again without `notnt` to step through it.";
    } else if (navigator->type == &trace_stepper && !navigator->shared.session->recording->pt.has_flow) {
        snapshot->reason = "This trace was recorded without branches.";
        snapshot->advice = "Record it again without `branch=0` to step through it.";
    } else {
        snapshot->reason = navigator->type == &trace_stepper ? "No selected thread has any traced flow."
                                                             : "No sample is selected.";
        snapshot->advice = snapshot_format(
            snapshot, "Press %s to clear the selection, or %s to see what the recording contains.",
            FLOW_KEY(ACTION_CLEAR_SELECTION), action_view_key(VIEW_INFO).text);
    }
}

FlowSnapshot *navigator_run(Navigator *navigator, const GArray *requests, int reach, Progress *progress)
{
    StepperContext *shared = &navigator->shared;
    FlowSnapshot *snapshot = snapshot_new();
    shared->snapshot = snapshot;
    shared->progress = progress;

    for (size_t i = 0; i < requests->len; i++)
        carry_out(navigator, &g_array_index(requests, FlowRequest, i));
    if (!ensure_placed(navigator)) {
        explain_emptiness(navigator, snapshot);
        return snapshot;
    }

    snapshot->granularity = shared->granularity;
    snapshot->thread = locate(navigator).thread;
    navigator->type->describe(navigator->stepper, reach);
    snapshot->numbering = shared->numbering;

    const Frame *frame = read_chosen_frame(navigator);
    snapshot->chosen_frame = navigator->chosen_frame;
    snapshot->source = frame ? source_text(shared->sources, place_binary(frame->place), frame->file) : NULL;
    return snapshot;
}
