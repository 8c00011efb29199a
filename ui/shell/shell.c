#include "ui/shell/shell.h"

#include "ui/shell/state.h"

Session *shell_session(const Shell *shell)
{
    return shell->session;
}

const Invocation *shell_invocation(const Shell *shell)
{
    return shell->invocation;
}

WeightUnit shell_unit(const Shell *shell)
{
    return shell->unit;
}

void shell_set_unit(Shell *shell, WeightUnit unit)
{
    shell->unit = unit;
}

const Selection *shell_selection(const Shell *shell)
{
    ASSERT_UI_THREAD(shell);
    return shell->selection;
}

void shell_notify(Shell *shell, Notice notice)
{
    for (int id = 0; id < VIEW_COUNT; id++)
        shell->views[id].notices |= notice;
}

static void notify_dialogs(const Shell *shell)
{
    for (guint i = 0; i < shell->dialogs->len; i++) {
        const Dialog *dialog = &g_array_index(shell->dialogs, Dialog, i);
        if (dialog->type->follow_selection)
            dialog->type->follow_selection(dialog->data);
    }
}

static bool has_same_range(const Selection *a, const Selection *b)
{
    return a->from_time == b->from_time && a->to_time == b->to_time && a->has_from == b->has_from &&
           a->has_to == b->has_to && (!a->has_from || position_equal(a->from, b->from)) &&
           (!a->has_to || position_equal(a->to, b->to));
}

void shell_select(Shell *shell, Selection *selection)
{
    ASSERT_UI_THREAD(shell);
    g_autoptr(Selection) old = shell->selection;
    shell->selection = selection;

    if (!selection_equal(selection, old)) {
        shell_notify(shell, NOTICE_SELECTION);
        notify_dialogs(shell);
    }
    if (!has_same_range(selection, old))
        selected_range_start(shell);
}

void shell_toggle_context(Shell *shell, const char *pattern)
{
    Selection *selection = selection_copy(shell->selection);
    guint index;
    if (g_ptr_array_find_with_equal_func(selection->contexts, pattern, g_str_equal, &index))
        g_ptr_array_remove_index(selection->contexts, index);
    else
        g_ptr_array_add(selection->contexts, g_strdup(pattern));

    shell_select(shell, selection);
}

void shell_update_view(Shell *shell)
{
    ViewSlot *slot = &shell->views[shell->current];
    const ViewType *type = shell->view_types[shell->current];
    if (!slot->data) {
        slot->data = type->create(shell);
        slot->notices |= NOTICE_SELECTION;
    }

    // A view may change the selection while it handles a notice.
    while (slot->notices) {
        unsigned notices = slot->notices;
        slot->notices = 0;
        if (type->notice)
            type->notice(slot->data, notices);
    }
}

void shell_resume(Shell *shell)
{
    if (!shell->was_interrupted)
        return;

    shell->was_interrupted = false;
    job_drop(&shell->indexing.job);
    indexing_start(shell);
    if (!shell->range)
        selected_range_start(shell);
    shell_notify(shell, NOTICE_SELECTION);
}

void shell_show(Shell *shell, ViewId view)
{
    g_array_set_size(shell->back_stack, 0);
    shell->current = view;
    shell_resume(shell);
}

void shell_go(Shell *shell, ViewId view, const Destination *destination)
{
    ASSERT_UI_THREAD(shell);
    if (view != shell->current)
        g_array_append_val(shell->back_stack, shell->current);
    shell->current = view;
    shell_update_view(shell);

    const ViewType *type = shell->view_types[view];
    if (type->go)
        type->go(shell->views[view].data, destination);
}

uint32_t shell_current_thread(const Shell *shell)
{
    return shell->current_thread;
}

uint64_t shell_current_time(const Shell *shell)
{
    return shell->current_time;
}

void shell_point_at(Shell *shell, ViewId view, uint32_t thread, uint64_t time)
{
    ASSERT_UI_THREAD(shell);
    if (thread != shell->current_thread || time != shell->current_time)
        shell_notify(shell, NOTICE_POINTED);
    shell->views[view].notices &= ~(unsigned)NOTICE_POINTED;

    shell->current_thread = thread;
    shell->current_time = time;
}

G_GNUC_PRINTF(3, 0) static void set_message(Shell *shell, Role role, const char *format, va_list arguments)
{
    ASSERT_UI_THREAD(shell);
    char *message = g_strdup_vprintf(format, arguments);
    g_free(shell->message);
    shell->message = message;
    shell->message_role = role;
}

void shell_say(Shell *shell, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(shell, ROLE_STRONG, format, arguments);
    va_end(arguments);
}

void shell_complain(Shell *shell, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(shell, ROLE_ERROR, format, arguments);
    va_end(arguments);
}

void dialog_open(Shell *shell, const DialogType *type, void *dialog)
{
    ASSERT_UI_THREAD(shell);
    Dialog entry = {.type = type, .data = dialog};
    g_array_append_val(shell->dialogs, entry);
}

void dialog_close(Shell *shell, void *dialog)
{
    for (guint i = 0; i < shell->dialogs->len; i++) {
        Dialog entry = g_array_index(shell->dialogs, Dialog, i);
        if (entry.data == dialog) {
            g_array_remove_index(shell->dialogs, i);
            entry.type->free(dialog);
            return;
        }
    }
}
