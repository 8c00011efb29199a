// The loop: sleeps, hands input to the dialog or the view, and draws.
#include "ui/explorer/explorer.h"

#include "model/overview/info.h"
#include "ui/explorer/views.h"
#include "ui/shell/shell.h"
#include "ui/shell/state.h"
#include "ui/shell/terminal.h"
#include "ui/views/export/dialog.h"

#define PROGRESS_INTERVAL_MS 100
// Keys that come faster than frames are shown still move the screen.
#define FRAME_US 30000
#define LEAST_WIDTH 30
#define LEAST_HEIGHT 8

static const Dialog *top_dialog(const Shell *shell)
{
    guint count = shell->dialogs->len;
    return count ? &g_array_index(shell->dialogs, Dialog, count - 1) : NULL;
}

static const ViewType *current_type(const Shell *shell)
{
    return shell->view_types[shell->current];
}

static void *current_view(const Shell *shell)
{
    return shell->views[shell->current].data;
}

static void draw(Shell *shell)
{
    shell_update_view(shell);
    g_array_set_size(shell->hints, 0);
    Rect body = terminal_begin_frame();
    if (body.width < LEAST_WIDTH || body.height < LEAST_HEIGHT) {
        canvas_paragraph(body, ROLE_TEXT, "Too small. Enlarge the terminal, or press q.");
        return;
    }
    bars_draw_title(shell, rect_take_top(&body, 1));
    bars_draw_tabs(shell, rect_take_top(&body, 1));
    Rect bar = rect_take_bottom(&body, 1);
    const ViewType *type = current_type(shell);
    type->draw(current_view(shell), body);
    for (guint i = 0; i < shell->dialogs->len; i++) {
        const Dialog *dialog = &g_array_index(shell->dialogs, Dialog, i);
        dialog->type->draw(dialog->data, body, dialog == top_dialog(shell) ? bar : (Rect){0});
    }
    if (!top_dialog(shell))
        dialog_draw_hints(shell, bar, shell->current, type->offers, current_view(shell));
}

static void search(Shell *shell, Direction direction)
{
    const ViewType *type = current_type(shell);
    if (!shell->searched)
        shell_complain(shell, "Press / to search first");
    else if (!type->search || !type->search(current_view(shell), shell->searched, direction))
        shell_complain(shell, "Nothing matches '%s'", shell->searched);
}

static bool answer_search(void *data, const char *text, G_GNUC_UNUSED GError **error)
{
    Shell *shell = data;
    if (*text) {
        g_free(shell->searched);
        shell->searched = g_strdup(text);
    }
    search(shell, FORWARDS);
    return true;
}

static void interrupt(Shell *shell)
{
    if (jobs_cancel(shell)) {
        shell->was_interrupted = true;
        shell_say(shell, "Cancelled. Ctrl-L resumes the work, and another Ctrl-C quits.");
    } else if (top_dialog(shell)) {
        dialog_close(shell, top_dialog(shell)->data);
    } else {
        shell->is_quitting = true;
    }
}

static void go_back(Shell *shell)
{
    GArray *trail = shell->trail;
    if (trail->len == 0)
        return;
    shell->current = g_array_index(trail, ViewId, trail->len - 1);
    g_array_set_size(trail, trail->len - 1);
}

// These work in dialogs too.
static bool act_anywhere(Shell *shell, Action action)
{
    switch (action) {
    case ACTION_INTERRUPT:
        interrupt(shell);
        return true;
    case ACTION_SUSPEND:
        terminal_suspend();
        return true;
    case ACTION_REDRAW:
        terminal_invalidate();
        shell_resume(shell);
        return true;
    default:
        return false;
    }
}

static void act(Shell *shell, Action action)
{
    switch (action) {
    case ACTION_NONE:
        break;
    case ACTION_SEARCH:
        shell_prompt(shell, "Search", NULL, answer_search, shell);
        break;
    case ACTION_SEARCH_NEXT:
    case ACTION_SEARCH_PREVIOUS:
        search(shell, action == ACTION_SEARCH_NEXT ? FORWARDS : BACKWARDS);
        break;
    case ACTION_CLEAR_SELECTION:
        selection_menu_clear(shell);
        break;
    case ACTION_CHOOSE_EVENT:
        selection_menu_event(shell);
        break;
    case ACTION_EXPORT:
        export_dialog_open(shell);
        break;
    case ACTION_HELP:
        help_open(shell);
        break;
    case ACTION_QUIT:
        shell->is_quitting = true;
        break;
    default:
        if (action >= ACTION_SHOW_VIEW && action <= ACTION_SHOW_LAST_VIEW)
            shell_show(shell, (ViewId)(action - ACTION_SHOW_VIEW));
        else if (!current_type(shell)->act(current_view(shell), action) && action == ACTION_BACK)
            go_back(shell);
    }
}

// That of a tab or a hint.
static Action clicked_action(const Shell *shell, const Mouse *mouse)
{
    if (mouse->kind != MOUSE_CLICK && mouse->kind != MOUSE_DOUBLE_CLICK)
        return ACTION_NONE;
    for (guint i = 0; i < shell->hints->len; i++) {
        const HintSpot *spot = &g_array_index(shell->hints, HintSpot, i);
        if (rect_contains(spot->area, mouse->x, mouse->y))
            return spot->action;
    }
    return ACTION_NONE;
}

static void handle_mouse(Shell *shell, const Mouse *mouse)
{
    const ViewType *type = current_type(shell);
    Action action = clicked_action(shell, mouse);
    if (action == ACTION_NONE && type->mouse && type->mouse(current_view(shell), mouse) &&
        mouse->kind == MOUSE_DOUBLE_CLICK)
        action = ACTION_OPEN;
    act(shell, action);
}

static void handle(Shell *shell, const Input *input)
{
    g_clear_pointer(&shell->message, g_free);
    Action action = input->kind == INPUT_KEY ? action_for_key(shell->current, input->key) : ACTION_NONE;
    const ViewType *type = current_type(shell);
    const Dialog *dialog = top_dialog(shell);
    if (act_anywhere(shell, action))
        return;
    if (dialog)
        dialog->type->input(dialog->data, input);
    else if (input->kind == INPUT_MOUSE)
        handle_mouse(shell, &input->mouse);
    else if (input->kind == INPUT_DRAG && type->drag)
        type->drag(current_view(shell), &input->origin, &input->mouse);
    else
        act(shell, action);
}

// Each input meets the layout that the one before it left. Returns whether more may be waiting.
static bool handle_inputs(Shell *shell, unsigned *idle_queries)
{
    gint64 deadline = g_get_monotonic_time() + FRAME_US;
    bool is_laid_out = true;
    Input input;
    while (!shell->is_quitting && input_read(&input)) {
        if (input.kind == INPUT_IDLE_QUERY) {
            ++*idle_queries;
            continue;
        }
        if (!is_laid_out)
            draw(shell);
        handle(shell, &input);
        is_laid_out = false;
        if (g_get_monotonic_time() > deadline)
            return true;
    }
    return false;
}

static void run(Shell *shell)
{
    unsigned idle_queries = 0, answered_queries = 0;
    for (bool has_more = true; !shell->is_quitting; has_more = handle_inputs(shell, &idle_queries)) {
        shell_update_view(shell);
        jobs_deliver(shell);
        indexing_poll(shell);
        draw(shell);
        terminal_show_frame();
        bool is_working = shell->jobs->len > 0;
        if (!is_working && !has_more && answered_queries != idle_queries) {
            g_autofree char *title = g_strdup_printf("ptview idle %u", idle_queries);
            terminal_set_title(title);
            answered_queries = idle_queries;
        }
        if (!terminal_wait(has_more ? 0 : is_working ? PROGRESS_INTERVAL_MS : -1))
            return;
    }
}

static void clear_shell(Shell *shell)
{
    jobs_end(shell);
    while (top_dialog(shell))
        dialog_close(shell, top_dialog(shell)->data);
    for (ViewId id = 0; id < VIEW_COUNT; id++)
        if (shell->views[id].data)
            shell->view_types[id]->destroy(shell->views[id].data);
    g_clear_pointer(&shell->indexing.stats, flow_stats_free);
    g_ptr_array_unref(shell->jobs);
    g_array_unref(shell->hints);
    g_array_unref(shell->dialogs);
    g_array_unref(shell->trail);
    selection_free(shell->selection);
    g_strfreev(shell->headline);
    g_free(shell->message);
    g_free(shell->searched);
}

static void mention_warnings(Shell *shell)
{
    const Notes *notes = shell->session->recording->notes;
    if (notes_length(notes) > 0)
        shell_complain(shell, "Warning (6 shows all): %s", notes_at(notes, 0)->cause);
}

bool explorer_run(Session *session, const Selection *selection, const Invocation *invocation, GError **error)
{
    for (ViewId id = 0; id < VIEW_COUNT; id++)
        g_assert(explorer_views[id] && action_view_name(id) && *action_view_key(id).text);

    if (!terminal_open(error))
        return false;
    g_autofree char *headline = info_headline(session, "\n");
    Shell shell = {
        .session = session,
        .invocation = invocation,
        .view_types = explorer_views,
        .ui_thread = g_thread_self(),
        .selection = selection_copy(selection),
        .headline = g_strsplit(headline, "\n", -1),
        .trail = g_array_new(false, false, sizeof(ViewId)),
        .dialogs = g_array_new(false, false, sizeof(Dialog)),
        .hints = g_array_new(false, false, sizeof(HintSpot)),
        .current_thread = NO_INDEX,
        .jobs = g_ptr_array_new(),
    };
    mention_warnings(&shell);
    indexing_start(&shell);
    run(&shell);
    terminal_close();
    clear_shell(&shell);
    return true;
}
