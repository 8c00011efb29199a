// The Flow view. Keys become requests in a queue, which one job at a time takes to the navigator, so none
// waits and none is lost.
#include "model/open/selection_text.h"
#include "ui/shell/shell.h"
#include "ui/views/flow/navigator.h"
#include "ui/views/flow/panes.h"
#include "ui/views/flow/stack_rows.h"

enum {
    FIRST_REACH = 50,      // rows, until the screen's height is known
    SHIFT_STEP = 8,        // cells that one key scrolls sideways
    WHEEL_STEP = 3,        // rows
    ALL_FRAMES = G_MAXINT, // as a count of frames: as far as the stack goes
};

typedef struct {
    Shell *shell;
    Navigator *navigator; // only the job may use it while one runs
    Job *job;
    GArray *queue;          // FlowRequest: those that no job has taken yet
    FlowSnapshot *snapshot; // NULL until the first job has finished
    Panes panes;
    int reach;
    uint32_t thread; // the shell's current thread, as last seen
    bool has_range;  // likewise, whether the selection starts at a position, and at which
    Position range_start;
} FlowView;

typedef struct {
    Navigator *navigator;
    GArray *requests;
    int reach;
} FlowJob;

static GArray *new_requests(void)
{
    GArray *requests = g_array_new(false, false, sizeof(FlowRequest));
    g_array_set_clear_func(requests, flow_request_clear);
    return requests;
}

static bool run_job(JobWork *work, Progress *progress, GError **error)
{
    FlowJob *job = work->request;
    work->result = navigator_run(job->navigator, job->requests, job->reach, progress);
    return progress_check(progress, error);
}

static void free_job(void *work)
{
    FlowJob *job = work;
    g_array_unref(job->requests);
    g_free(job);
}

// Shows the snapshot's message, and makes its change of the selection.
static void report(FlowView *view, const FlowSnapshot *snapshot)
{
    if (snapshot->message && snapshot->is_complaint)
        shell_complain(view->shell, "%s", snapshot->message);
    else if (snapshot->message)
        shell_say(view->shell, "%s", snapshot->message);

    if (snapshot->context)
        shell_toggle_context(view->shell, snapshot->context);
    if (snapshot->selects_range) {
        Selection *selection = selection_copy(shell_selection(view->shell));
        selection->has_from = selection->has_to = true;
        selection->from = snapshot->from;
        selection->to = snapshot->to;
        view->has_range = true;
        view->range_start = snapshot->from;
        shell_select(view->shell, selection);
    }
}

// What was asked for during cancelled work is cancelled with it.
static void drop_moves(FlowView *view)
{
    for (guint i = view->queue->len; i-- > 0;)
        if (g_array_index(view->queue, FlowRequest, i).kind != REQUEST_SELECTION)
            g_array_remove_index(view->queue, i);
}

static void start_job(FlowView *view);

static void finish_job(void *owner, JobWork *work, const GError *error)
{
    FlowView *view = owner;
    FlowSnapshot *snapshot = g_steal_pointer(&work->result);
    if (snapshot) {
        panes_follow(&view->panes, view->snapshot, snapshot);
        snapshot_free(view->snapshot);
        view->snapshot = snapshot;
    }

    if (error) {
        drop_moves(view);
    } else if (snapshot) {
        report(view, snapshot);
        if (snapshot->is_partial && !snapshot->is_sample)
            shell_want_stack_index(view->shell, snapshot->thread);
    }

    // Tell the other views of the thread that is shown, unless one of them has chosen another meanwhile.
    if (snapshot && !snapshot->reason && view->thread == shell_current_thread(view->shell)) {
        view->thread = snapshot->thread;
        shell_point_at(view->shell, VIEW_FLOW, view->thread, snapshot->time);
    }
    start_job(view);
}

static void start_job(FlowView *view)
{
    static const JobType type = {
        .run = run_job,
        .finish = finish_job,
        .free_request = free_job,
        .free_result = (GDestroyNotify)snapshot_free,
    };
    if (view->job || view->queue->len == 0)
        return;

    FlowJob *job = g_new(FlowJob, 1);
    *job = (FlowJob){.navigator = view->navigator, .requests = new_requests(), .reach = view->reach};

    // A snapshot can carry only one change of the selection, so a job ends with the request that may make
    // one.
    for (bool is_full = false; !is_full && job->requests->len < view->queue->len;) {
        FlowRequest *request = &g_array_index(view->queue, FlowRequest, job->requests->len);
        is_full = flow_request_selects(request);
        g_array_append_val(job->requests, *request);
        *request = (FlowRequest){0};
    }
    g_array_remove_range(view->queue, 0, job->requests->len);
    job_start(view->shell, &view->job, &type, view, job);
}

// Returns true, as the key that made the request has been handled.
static bool submit(FlowView *view, FlowRequest request)
{
    g_array_append_val(view->queue, request);
    start_job(view);
    return true;
}

// Chooses the frame that lies `count` further out in the stack.
static bool choose_frame(FlowView *view, int count)
{
    return submit(view, (FlowRequest){.kind = REQUEST_CHOOSE_FRAME, .count = count});
}

// Chooses the frame of a row of the stack pane, or of the nearest row.
static bool choose_row(FlowView *view, int64_t row)
{
    const GArray *rows = view->panes.stack_rows;
    if (rows->len == 0)
        return true;

    size_t frame = g_array_index(rows, StackRow, CLAMP(row, 0, rows->len - 1)).frame;
    return choose_frame(view, (int)frame - (int)view->snapshot->chosen_frame);
}

// A row of the stack pane may stand for many frames, and which row is next shows only once the pane is drawn.
static bool must_wait(void *data, G_GNUC_UNUSED Action action)
{
    const FlowView *view = data;
    return view->panes.stack_has_focus && view->job;
}

static void *create(Shell *shell)
{
    FlowView *view = g_new(FlowView, 1);
    *view = (FlowView){.shell = shell,
                       .navigator = navigator_new(shell_session(shell)),
                       .queue = new_requests(),
                       .panes.stack_rows = g_array_new(false, false, sizeof(StackRow)),
                       .reach = FIRST_REACH,
                       .thread = NO_INDEX};
    return view;
}

static void destroy(void *data)
{
    FlowView *view = data;
    navigator_free(view->navigator);
    g_array_unref(view->queue);
    g_array_unref(view->panes.stack_rows);
    snapshot_free(view->snapshot);
    g_free(view);
}

// go() and notice() leave it to the next drawing to start a job, since a destination may follow a notice.
static void go(void *data, const Destination *destination)
{
    FlowView *view = data;
    FlowRequest request = {.kind = REQUEST_GO, .destination = *destination};
    // These strings are the caller's, and would not last until the job runs.
    request.destination.name = request.destination.context = NULL;

    view->thread = shell_current_thread(view->shell);
    view->panes.stack_has_focus = false;
    g_array_append_val(view->queue, request);
}

// Goes to the start of a call or range that was selected elsewhere.
static void follow_selected_range(FlowView *view)
{
    const Selection *selection = shell_selection(view->shell);
    bool is_new =
        selection->has_from && !(view->has_range && position_equal(selection->from, view->range_start));
    view->has_range = selection->has_from;
    view->range_start = selection->from;
    if (is_new)
        go(view, &(Destination){.kind = TO_POSITION, .position = selection->from});
}

static void notice(void *data, unsigned notices)
{
    FlowView *view = data;
    if (!(notices & (NOTICE_SELECTION | NOTICE_INDEXED)))
        return;

    FlowRequest request = {.kind = REQUEST_REFRESH};
    if (notices & NOTICE_SELECTION)
        request = (FlowRequest){.kind = REQUEST_SELECTION,
                                .selection = selection_copy(shell_selection(view->shell))};
    g_array_append_val(view->queue, request);
    follow_selected_range(view);
}

// Another view may have pointed at another thread meanwhile.
static void follow_current_thread(FlowView *view)
{
    uint32_t thread = shell_current_thread(view->shell);
    if (thread != view->thread && thread != NO_INDEX)
        go(view, &(Destination){.kind = TO_THREAD, .thread = thread});
}

static void draw(void *data, Rect area)
{
    FlowView *view = data;

    follow_current_thread(view);
    if (area.height > view->reach)
        g_array_append_val(view->queue, ((FlowRequest){.kind = REQUEST_REFRESH}));
    view->reach = area.height;
    start_job(view);

    if (!view->snapshot)
        canvas_explain(area, "Decoding…", NULL);
    else if (view->snapshot->reason)
        canvas_explain(area, view->snapshot->reason, view->snapshot->advice);
    else
        panes_draw(&view->panes, view->snapshot, shell_session(view->shell), area);
}

static bool go_to_typed_time(void *data, const char *text, GError **error)
{
    FlowView *view = data;
    FlowRequest request = {.kind = REQUEST_TIME};
    if (!selection_parse_time(shell_session(view->shell), text, &request.destination.time, error))
        return false;
    return submit(view, request);
}

static bool set_mark(void *data, const char *name, GError **error)
{
    if (!g_ascii_isalnum(*name))
        return error_usage(error, "a mark's name is a letter or a digit");
    return submit(data, (FlowRequest){.kind = REQUEST_SET_MARK, .mark = *name});
}

static bool go_to_mark(void *data, const char *name, GError **error)
{
    if (!g_ascii_isalnum(*name) && *name != '\'')
        return error_usage(error, "a mark's name is a letter or a digit");
    return submit(data, (FlowRequest){.kind = REQUEST_GO_TO_MARK, .mark = *name});
}

// 0 for an action that does not move by rows.
static int count_rows(Action action, int height)
{
    int page = MAX(height * 2 / 3, 1); // headings take up some of a page's lines
    switch (action) {
    case ACTION_UP:
        return -1;
    case ACTION_DOWN:
        return 1;
    case ACTION_PAGE_UP:
        return -page;
    case ACTION_PAGE_DOWN:
        return page;
    case ACTION_HALF_PAGE_UP:
        return -(page + 1) / 2;
    case ACTION_HALF_PAGE_DOWN:
        return (page + 1) / 2;
    default:
        return 0;
    }
}

static bool act_in_stack(FlowView *view, Action action)
{
    int rows = count_rows(action, view->panes.stack.area.height);
    if (action == ACTION_FIRST || action == ACTION_LAST)
        rows = action == ACTION_FIRST ? -ALL_FRAMES : ALL_FRAMES;
    if (rows != 0)
        return choose_row(view, (int64_t)view->panes.stack.cursor + rows);
    if (action != ACTION_OPEN && action != ACTION_BACK && action != ACTION_NEXT_PANE)
        return false;

    view->panes.stack_has_focus = false;
    if (action == ACTION_OPEN)
        return submit(view, (FlowRequest){.kind = REQUEST_GO_TO_FRAME});
    return choose_frame(view, -ALL_FRAMES);
}

static bool act(void *data, Action action)
{
    FlowView *view = data;
    Panes *panes = &view->panes;

    follow_current_thread(view);
    if (panes->stack_has_focus && act_in_stack(view, action))
        return true;

    int rows = count_rows(action, panes->flow.height);
    if (rows != 0)
        return submit(view, (FlowRequest){.kind = REQUEST_STEP, .count = rows});

    switch (action) {
    case ACTION_BACK:
        if (!view->snapshot || !view->snapshot->has_open_range)
            return false;
        return submit(view, (FlowRequest){.kind = REQUEST_ACTION, .action = action});
    case ACTION_NEXT_PANE:
        panes->stack_has_focus = true;
        return true;
    case ACTION_WIDEN:
        panes->is_wide = !panes->is_wide;
        return true;
    case ACTION_LEFT:
        panes->shift = MAX(panes->shift - SHIFT_STEP, 0);
        return true;
    case ACTION_RIGHT:
        if (panes->shift < panes->overflow)
            panes->shift += SHIFT_STEP;
        return true;
    case ACTION_GO_TO_TIME:
        if (shell_session(view->shell)->start_time == NO_TIME)
            shell_complain(view->shell, "This recording has no times");
        else
            shell_prompt(view->shell, "Go to time (as in +0.4ms)", "+", go_to_typed_time, view);
        return true;
    case ACTION_SET_MARK:
        shell_prompt_key(view->shell, "Set mark (a letter)", set_mark, view);
        return true;
    case ACTION_GO_TO_MARK:
        shell_prompt_key(view->shell, "Go to mark (' for before the last jump)", go_to_mark, view);
        return true;
    default:
        return submit(view, (FlowRequest){.kind = REQUEST_ACTION, .action = action});
    }
}

static bool click_lane(FlowView *view, int x)
{
    const Session *session = shell_session(view->shell);
    if (session->start_time == NO_TIME)
        return false;

    double fraction = (x - view->panes.lane.x + 0.5) / view->panes.lane.width;
    uint64_t time =
        session->start_time + (uint64_t)(fraction * (double)(session->end_time - session->start_time));
    return submit(view, (FlowRequest){.kind = REQUEST_TIME, .destination.time = time});
}

static bool mouse(void *data, const Mouse *event)
{
    FlowView *view = data;
    Panes *panes = &view->panes;
    if (!view->snapshot || view->snapshot->reason)
        return false;

    bool is_in_stack = rect_contains(panes->stack.area, event->x, event->y);
    if (event->kind == MOUSE_WHEEL_UP || event->kind == MOUSE_WHEEL_DOWN) {
        Direction direction = event->kind == MOUSE_WHEEL_UP ? BACKWARDS : FORWARDS;
        if (is_in_stack)
            return choose_row(view, (int64_t)panes->stack.cursor + direction);
        return submit(view, (FlowRequest){.kind = REQUEST_STEP, .count = direction * WHEEL_STEP});
    }

    if (is_in_stack && list_mouse(&panes->stack, event)) {
        panes->stack_has_focus = true;
        return choose_row(view, (int64_t)panes->stack.cursor);
    }

    if (rect_contains(panes->lane, event->x, event->y))
        return event->kind == MOUSE_CLICK && click_lane(view, event->x);

    const FlowLine *line = is_in_stack ? NULL : panes_line_at(panes, view->snapshot, event->x, event->y);
    if (!line || event->kind == MOUSE_DOUBLE_CLICK)
        return line != NULL;

    panes->stack_has_focus = false;
    return submit(
        view, (FlowRequest){.kind = REQUEST_ROW, .count = line->row, .numbering = view->snapshot->numbering});
}

static bool search(void *view, const char *text, Direction direction)
{
    return submit(view,
                  (FlowRequest){.kind = REQUEST_SEARCH, .direction = direction, .text = g_strdup(text)});
}

static bool offers(void *data, Action action)
{
    const FlowView *view = data;
    const FlowSnapshot *snapshot = view->snapshot;
    if (!snapshot || snapshot->reason)
        return false;
    switch (action) {
    case ACTION_OPEN:
        return snapshot->is_on_fold || view->panes.stack_has_focus;
    case ACTION_SELECT_CALL:
    case ACTION_SELECT_RANGE:
    case ACTION_LAST:
        return !snapshot->is_sample;
    default:
        return true;
    }
}

const ViewType flow_view = {
    .create = create,
    .destroy = destroy,
    .draw = draw,
    .act = act,
    .notice = notice,
    .mouse = mouse,
    .go = go,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
