#include "ui/views/stacks/dialog.h"

#include "model/text/quantity.h"
#include "model/waits/moment.h"
#include "ui/shell/dialog.h"
#include "ui/shell/label.h"
#include "ui/shell/list.h"
#include "ui/views/text/code_text.h"

// Stacks are cut so that all threads fit. If they are too many for that, about THREADS_IN_SIGHT fit, with no
// fewer frames than LEAST_FRAMES.
#define THREADS_IN_SIGHT 3
#define LEAST_FRAMES 4

typedef enum {
    LINE_THREAD,
    LINE_FRAME,
    LINE_MORE,  // stands for the outer frames
    LINE_LATER, // where the waker was when the wait ended
} StackLineKind;

typedef struct {
    StackLineKind kind;
    const ThreadMoment *owner;
    const ThreadStack *stack; // the one that is listed for the thread
    guint frame;              // LINE_FRAME: its index. LINE_MORE: how many are left out.
} StackLine;

typedef struct {
    uint32_t thread;
    uint64_t from, to;
} MomentRequest;

typedef struct {
    Shell *shell;
    const Session *session;
    MomentRequest request;
    Job *job;
    Moment *moment; // NULL until the first job ends
    char *failure;  // or NULL

    bool shows_all_frames;
    int height;             // that `lines` were made for
    GArray *lines;          // StackLine; empty if they must be made again
    uint32_t cursor_thread; // where the cursor goes while there are no lines; NO_INDEX for the default
    List list;
} StacksDialog;

static void add_line(StacksDialog *dialog, StackLine line, StackLineKind kind, guint frame)
{
    line.kind = kind;
    line.frame = frame;
    g_array_append_val(dialog->lines, line);
}

// The waker is listed with the stack in which it woke the waiter, since that tells what it had held.
static void add_thread(StacksDialog *dialog, const ThreadMoment *row, guint most_frames)
{
    const Waker *waker = moment_waker(dialog->moment, row->thread);
    StackLine line = {.owner = row, .stack = waker ? &waker->stack : &row->stack};
    add_line(dialog, line, LINE_THREAD, 0);

    guint count = line.stack->frames ? line.stack->frames->len : 0;
    if (!dialog->shows_all_frames)
        count -= line.stack->library_frames;
    guint shown = count - MIN(count, most_frames) > 1 ? most_frames : count;
    for (guint i = 0; i < shown; i++)
        add_line(dialog, line, LINE_FRAME, count - 1 - i);
    if (shown < count)
        add_line(dialog, line, LINE_MORE, count - shown);

    if (waker && !position_equal(row->stack.position, line.stack->position)) {
        line.stack = &row->stack;
        add_line(dialog, line, LINE_LATER, 0);
    }
}

static const StackLine *line_at(const StacksDialog *dialog, size_t index)
{
    return &g_array_index(dialog->lines, StackLine, index);
}

// Returns whether they fit in the dialog's height.
static bool make_lines(StacksDialog *dialog, guint most_frames)
{
    g_array_set_size(dialog->lines, 0);
    for (guint i = 0; i < dialog->moment->threads->len; i++)
        add_thread(dialog, &g_array_index(dialog->moment->threads, ThreadMoment, i), most_frames);
    return dialog->lines->len <= (guint)dialog->height;
}

// Empties the list, and remembers the cursor's thread.
static void drop_lines(StacksDialog *dialog)
{
    if (dialog->lines->len > 0)
        dialog->cursor_thread = line_at(dialog, dialog->list.cursor)->owner->thread;
    g_array_set_size(dialog->lines, 0);
    list_set_count(&dialog->list, 0);
}

// The cursor starts on the first waker, if there is one, and then stays with its thread.
static void lay_out(StacksDialog *dialog, int height)
{
    drop_lines(dialog);
    dialog->height = height;
    guint most_frames = (guint)MAX(height / THREADS_IN_SIGHT - 2, LEAST_FRAMES);
    while (most_frames < (guint)MAX(height, 0) && make_lines(dialog, most_frames + 1))
        most_frames++;
    make_lines(dialog, dialog->shows_all_frames ? G_MAXUINT : most_frames);
    list_set_count(&dialog->list, dialog->lines->len);

    uint32_t thread =
        dialog->cursor_thread != NO_INDEX ? dialog->cursor_thread : dialog->moment->first_waker.thread;
    for (guint i = 0; i < dialog->lines->len; i++)
        if (line_at(dialog, i)->kind == LINE_THREAD && line_at(dialog, i)->owner->thread == thread)
            dialog->list.cursor = i;
}

static void draw_thread(const StacksDialog *dialog, const StackLine *line, Pen *pen)
{
    const ThreadMoment *row = line->owner;
    pen_format(pen, ROLE_HEADING, " %s  ",
               label_thread(schedule_thread(dialog->session->schedule, row->thread)).text);
    const Waker *waker = moment_waker(dialog->moment, row->thread);
    if (waker) {
        pen_text(pen, ROLE_SELECTED, moment_waker_title(dialog->moment, waker));
        pen_text(pen, ROLE_TEXT, ", at the wake-up");
    } else {
        g_autofree char *state = moment_describe_state(dialog->moment, row);
        pen_text(pen, row->state == THREAD_RUNNING ? ROLE_GOOD : ROLE_TEXT, state);
    }

    const char *mark = row->thread == dialog->moment->wait.thread ? "  ◂ this wait" : "";
    if (line->stack->in_system_call) {
        pen_skip(pen, 2);
        Pen name = *pen;
        name.end -= text_width(mark);
        pen_name(&name, ROLE_BRANCH, system_call_label(line->stack->system_call));
        pen->x = name.x;
    }
    pen_text(pen, ROLE_ACCENT, mark);
}

static void draw_frame(const Frame *frame, Pen *pen)
{
    StyledText text = {0};
    styled_text_add_name(&text, frame->marks & (MARK_UNCERTAIN | MARK_GAP) ? ROLE_WARNING : ROLE_TEXT,
                         frame_label(frame));

    g_autofree char *place = frame->file && frame->line
                                 ? g_strdup_printf("  %s:%u", code_file_name(frame->file), frame->line)
                                 : NULL;
    if (place)
        styled_text_add_detail(&text, ROLE_SOURCE, place);

    g_autofree char *marks = frames_describe_marks(frame->marks & (uint8_t)~MARK_GAP);
    g_autofree char *spaced = g_strconcat("  ", marks, NULL);
    if (*marks)
        styled_text_add_detail(&text, ROLE_DIM, spaced);
    styled_text_draw(pen, &text);
}

static void draw_line(void *data, size_t index, Pen *pen)
{
    const StacksDialog *dialog = data;
    const StackLine *line = line_at(dialog, index);
    if (line->kind == LINE_THREAD) {
        draw_thread(dialog, line, pen);
        return;
    }

    pen_skip(pen, 3);
    if (line->kind == LINE_FRAME) {
        draw_frame(&g_array_index(line->stack->frames, Frame, line->frame), pen);
    } else if (line->kind == LINE_MORE) {
        pen_format(pen, ROLE_DIM, "… %s", quantity_of(line->frame, "more frame").text);
    } else if (line->owner->state == THREAD_ENDED) {
        pen_text(pen, ROLE_DIM, "it exited before the wait ended");
    } else {
        g_autofree char *where = thread_stack_describe(line->stack, 1);
        pen_format(pen, ROLE_DIM, "when the wait ended, %s: %s", thread_state_name(line->owner->state),
                   where);
    }
}

static void draw_moment(StacksDialog *dialog, Rect box)
{
    const Moment *moment = dialog->moment;
    Label time = label_time(dialog->session, moment->time, 1);
    g_autofree char *title =
        g_strdup_printf("Every thread at %s", moment->time == END_OF_TIME ? "the end" : time.text);
    Rect area = canvas_box(box, title, true);
    if (moment->has_wait) {
        g_autofree char *text = moment_describe_wait(moment, dialog->session);
        rect_take_top(&area, canvas_paragraph(rect_inset(area, 1, 0), ROLE_STRONG, text));
    }

    if (area.height != dialog->height || dialog->lines->len == 0)
        lay_out(dialog, area.height);
    list_draw(&dialog->list, area, true, draw_line, dialog);
}

static void draw(void *data, Rect body, Rect bar)
{
    StacksDialog *dialog = data;
    if (dialog->moment)
        draw_moment(dialog, body);
    else
        canvas_explain(canvas_box(body, "Every thread", true),
                       dialog->failure ? dialog->failure : "Finding the stacks…", NULL);
    dialog_draw_hints(dialog->shell, bar, STACKS_DIALOG, NULL, NULL);
}

// The waiter goes with any other thread, and with the waiter goes the likely cause. NO_INDEX without one.
static uint32_t thread_beside(const Moment *moment, uint32_t thread)
{
    if (thread != moment->wait.thread)
        return moment->wait.thread;
    return moment->first_waker.thread != NO_INDEX ? moment->first_waker.thread : moment->waker.thread;
}

// Closes the dialog, and shows the line's thread at the code that its stack is of.
static void go_to_line(StacksDialog *dialog, ViewId view)
{
    const StackLine *line = line_at(dialog, dialog->list.cursor);
    const Moment *moment = dialog->moment;
    if (!line->stack->frames) {
        shell_say(dialog->shell, "This thread had not run any traced code yet");
        return;
    }

    bool is_wake = line->stack != &line->owner->stack;
    Destination destination = {
        .kind = moment->has_wait ? TO_INTERVAL : TO_TIME,
        .thread = line->owner->thread,
        .other_thread = thread_beside(moment, line->owner->thread),
        .position = line->stack->position,
        .time = is_wake ? line->stack->time : moment->time,
        .from = moment->wait.from,
        .to = moment->wait.to,
    };
    if (view == VIEW_FLOW)
        destination.kind = TO_POSITION;

    Shell *shell = dialog->shell;
    dialog_close(shell, dialog);
    shell_go(shell, view, &destination);
}

static void step_thread(StacksDialog *dialog, Direction direction)
{
    for (size_t index = dialog->list.cursor + (size_t)direction; index < dialog->lines->len;
         index += (size_t)direction) {
        if (line_at(dialog, index)->kind == LINE_THREAD) {
            list_jump(&dialog->list, index);
            return;
        }
    }
}

static void toggle_all_frames(StacksDialog *dialog)
{
    dialog->shows_all_frames ^= true;
    drop_lines(dialog);
}

static void take_input(void *data, const Input *input)
{
    StacksDialog *dialog = data;
    Action action = action_for_key(STACKS_DIALOG, input->key);
    if (input->kind == INPUT_MOUSE) {
        bool is_on_line = list_mouse(&dialog->list, &input->mouse);
        if (is_on_line && input->mouse.kind == MOUSE_DOUBLE_CLICK)
            action = ACTION_OPEN;
    }

    if (action == ACTION_BACK)
        dialog_close(dialog->shell, dialog);
    else if (action == ACTION_NEXT_MODE)
        toggle_all_frames(dialog);
    else if (action == ACTION_NEXT_THREAD || action == ACTION_PREVIOUS_THREAD)
        step_thread(dialog, action == ACTION_NEXT_THREAD ? FORWARDS : BACKWARDS);
    else if ((action == ACTION_OPEN || action == ACTION_OPEN_FLOW) && dialog->lines->len > 0)
        go_to_line(dialog, action == ACTION_OPEN ? VIEW_TIMELINE : VIEW_FLOW);
    else
        list_act(&dialog->list, action);
}

static bool must_wait(void *data)
{
    const StacksDialog *dialog = data;
    return dialog->job != NULL;
}

static void free_dialog(void *data)
{
    StacksDialog *dialog = data;
    job_drop(&dialog->job);
    moment_free(dialog->moment);
    g_array_unref(dialog->lines);
    g_free(dialog->failure);
    g_free(dialog);
}

static bool find_moment(JobWork *work, Progress *progress, GError **error)
{
    const MomentRequest *request = work->request;
    // The point is to see the other threads, even if only one is selected.
    g_array_set_size(work->selection->tids, 0);

    Wait wait;
    if (wait_longest(work->session, request->thread, request->from, request->to, &wait))
        work->result = moment_after_wait(work->session, work->selection, &wait, progress, error);
    else
        work->result = moment_at(work->session, work->selection,
                                 request->from == NO_TIME ? END_OF_TIME : request->from, progress, error);
    return work->result != NULL;
}

static void adopt_moment(void *owner, JobWork *work, const GError *error)
{
    StacksDialog *dialog = owner;
    drop_lines(dialog);
    g_clear_pointer(&dialog->moment, moment_free);
    g_clear_pointer(&dialog->failure, g_free);
    if (error)
        dialog->failure = g_strdup(error->code == ERROR_CANCELLED ? "Cancelled." : error->message);
    else
        dialog->moment = g_steal_pointer(&work->result);
}

// The stacks that are shown stay until the new ones arrive.
static void find_stacks(void *data)
{
    static const JobType job = {.run = find_moment,
                                .finish = adopt_moment,
                                .free_request = g_free,
                                .free_result = (GDestroyNotify)moment_free};
    StacksDialog *dialog = data;
    job_start(dialog->shell, &dialog->job, &job, dialog, g_memdup2(&dialog->request, sizeof dialog->request));
}

void stacks_dialog_open(Shell *shell, uint32_t thread, uint64_t from, uint64_t to)
{
    static const DialogType type = {.draw = draw,
                                    .input = take_input,
                                    .must_wait = must_wait,
                                    .follow_selection = find_stacks,
                                    .free = free_dialog};

    StacksDialog *dialog = g_new(StacksDialog, 1);
    *dialog = (StacksDialog){.shell = shell,
                             .session = shell_session(shell),
                             .request = {.thread = thread, .from = from, .to = to},
                             .lines = g_array_new(false, false, sizeof(StackLine)),
                             .cursor_thread = NO_INDEX};
    dialog_open(shell, &type, dialog);
    find_stacks(dialog);
}
