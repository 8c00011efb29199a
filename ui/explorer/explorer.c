// The explorer's main loop: it sleeps, hands input to the top dialog or the current view, and draws.
#include "ui/explorer/explorer.h"

#include "model/overview/info.h"
#include "ui/explorer/held_keys.h"
#include "ui/explorer/views.h"
#include "ui/shell/shell.h"
#include "ui/shell/state.h"
#include "ui/shell/terminal.h"
#include "ui/views/export/dialog.h"

#define PROGRESS_INTERVAL_MS 100
// While keys keep coming, a frame is still shown this often.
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
    g_array_set_size(shell->buttons, 0);

    Rect body = terminal_begin_frame();
    if (body.width < LEAST_WIDTH || body.height < LEAST_HEIGHT) {
        g_autofree char *text = g_strdup_printf("Too small. Enlarge the terminal, or press %s.",
                                                action_key(EVERY_VIEW, ACTION_QUIT).text);
        canvas_paragraph(body, ROLE_TEXT, text);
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
        shell_complain(shell, "Press %s to search first", action_key(shell->current, ACTION_SEARCH).text);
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
        shell_say(shell, "Cancelled. %s resumes the work, and another %s quits.",
                  action_key(EVERY_VIEW, ACTION_REDRAW).text, action_key(EVERY_VIEW, ACTION_INTERRUPT).text);
    } else if (top_dialog(shell)) {
        dialog_close(shell, top_dialog(shell)->data);
    } else {
        shell->is_quitting = true;
    }
}

static void go_back(Shell *shell)
{
    GArray *back_stack = shell->back_stack;
    if (back_stack->len == 0)
        return;

    shell->current = g_array_index(back_stack, ViewId, back_stack->len - 1);
    g_array_set_size(back_stack, back_stack->len - 1);
}

// Handles the actions that also work in dialogs. False for all others.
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

// Handles the actions that change the selection in every view. False for all others.
static bool act_on_selection(Shell *shell, Action action)
{
    switch (action) {
    case ACTION_CLEAR_SELECTION:
        selection_menu_clear(shell);
        return true;
    case ACTION_CHOOSE_EVENT:
        selection_menu_event(shell);
        return true;
    case ACTION_HIDE_SYSTEM:
        hide_key_toggle(shell);
        return true;
    default:
        return false;
    }
}

static void act(Shell *shell, Action action)
{
    if (act_on_selection(shell, action))
        return;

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

// The action of the tab or the hint that was clicked, or ACTION_NONE.
static Action clicked_action(const Shell *shell, const Mouse *mouse)
{
    if (mouse->kind != MOUSE_CLICK && mouse->kind != MOUSE_DOUBLE_CLICK)
        return ACTION_NONE;

    for (guint i = 0; i < shell->buttons->len; i++) {
        const Button *button = &g_array_index(shell->buttons, Button, i);
        if (rect_contains(button->area, mouse->x, mouse->y))
            return button->action;
    }
    return ACTION_NONE;
}

static void handle_mouse(Shell *shell, const Mouse *mouse)
{
    const ViewType *type = current_type(shell);
    Action action = clicked_action(shell, mouse);
    if (action == ACTION_NONE && type->mouse) {
        bool is_taken = type->mouse(current_view(shell), mouse);
        if (is_taken && mouse->kind == MOUSE_DOUBLE_CLICK)
            action = ACTION_OPEN;
    }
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
    if (dialog && dialog->type->follow_selection && act_on_selection(shell, action))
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

// Handles the input that has arrived, for at most a frame's time. Returns whether more may be waiting.
// The screen is laid out again between inputs, since a click or a page key depends on the layout.
static bool handle_inputs(Shell *shell, unsigned *idle_queries)
{
    gint64 deadline = g_get_monotonic_time() + FRAME_US;
    bool is_laid_out = true;
    Input input;

    while (!shell->is_quitting && g_get_monotonic_time() <= deadline) {
        if (!is_laid_out)
            draw(shell);
        is_laid_out = true;

        if (!held_keys_release(shell, &input)) {
            if (!input_read(&input))
                return false;
            *idle_queries += input.kind == INPUT_IDLE_QUERY;
            if (input.kind == INPUT_IDLE_QUERY || held_keys_take(shell, &input))
                continue;
        }
        handle(shell, &input);
        is_laid_out = false;
    }
    return true;
}

static void run(Shell *shell)
{
    unsigned idle_queries = 0, answered_queries = 0;
    bool has_more_input = true;
    while (!shell->is_quitting) {
        shell_update_view(shell);
        jobs_deliver(shell);
        indexing_poll(shell);
        draw(shell);
        terminal_show_frame();

        // See INPUT_IDLE_QUERY.
        has_more_input |= held_keys_are_due(shell);
        bool is_working = shell->jobs->len > 0;
        if (!is_working && !has_more_input && answered_queries != idle_queries) {
            g_autofree char *title = g_strdup_printf("ptview idle %u", idle_queries);
            terminal_set_title(title);
            answered_queries = idle_queries;
        }

        int timeout_ms = is_working ? PROGRESS_INTERVAL_MS : -1;
        if (!terminal_wait(has_more_input ? 0 : timeout_ms))
            return;
        has_more_input = handle_inputs(shell, &idle_queries);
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
    g_clear_pointer(&shell->indexing.crashes, g_ptr_array_unref);
    g_ptr_array_unref(shell->jobs);
    g_array_unref(shell->buttons);
    g_array_unref(shell->held_keys);
    g_free(shell->range);
    g_array_unref(shell->dialogs);
    g_array_unref(shell->back_stack);
    selection_free(shell->selection);
    selection_free(shell->when_hidden);
    g_strfreev(shell->headline);
    g_free(shell->message);
    g_free(shell->searched);
}

static void mention_warnings(Shell *shell)
{
    const Notes *notes = shell->session->recording->notes;
    if (notes_length(notes) > 0)
        shell_complain(shell, "Warning (%s shows all): %s", action_view_key(VIEW_INFO).text,
                       notes_at(notes, 0)->cause);
}

bool explorer_run(Session *session, const Selection *selection, const Invocation *invocation, GError **error)
{
    // Every view needs a row in each of these tables.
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
        .when_hidden = selection_copy(selection),
        .unit = invocation->unit,
        .current = invocation->old_session ? VIEW_CONTEXTS : VIEW_THREADS,
        .headline = g_strsplit(headline, "\n", -1),
        .back_stack = g_array_new(false, false, sizeof(ViewId)),
        .dialogs = g_array_new(false, false, sizeof(Dialog)),
        .buttons = g_array_new(false, false, sizeof(Button)),
        .held_keys = g_array_new(false, false, sizeof(Input)),
        .current_thread = NO_INDEX,
        .jobs = g_ptr_array_new(),
    };

    mention_warnings(&shell);
    indexing_start(&shell);
    selected_range_start(&shell);
    run(&shell);
    terminal_close();

    clear_shell(&shell);
    return true;
}
