#include "ui/explorer/held_keys.h"

#include "ui/shell/state.h"

static bool must_wait(const Shell *shell, const Input *input)
{
    Action action = action_for_key(shell->current, input->key);
    if (shell->dialogs->len > 0) {
        const Dialog *dialog = &g_array_index(shell->dialogs, Dialog, shell->dialogs->len - 1);
        return dialog->type->must_wait && dialog->type->must_wait(dialog->data);
    }

    const ViewType *type = shell->view_types[shell->current];
    bool is_for_view = action >= FIRST_VIEW_ACTION || action_searches(action);
    return is_for_view && type->must_wait && type->must_wait(shell->views[shell->current].data, action);
}

// After a key that opens a prompt, a `q` is text.
static bool may_be_typing(const Shell *shell)
{
    for (guint i = 0; i < shell->held_keys->len; i++) {
        Action action = action_for_key(shell->current, g_array_index(shell->held_keys, Input, i).key);
        if (action == ACTION_SEARCH || action == ACTION_FILTER)
            return true;
    }
    return false;
}

bool held_keys_take(Shell *shell, const Input *input)
{
    GArray *held = shell->held_keys;
    if (input->kind != INPUT_KEY)
        return false;

    Action action = action_for_key(EVERY_VIEW, input->key);
    if (action == ACTION_SUSPEND || action == ACTION_REDRAW)
        return false;
    if (input_is(input, "Esc") && held->len > 0) {
        g_array_set_size(held, 0);
        return true;
    }
    if (input_is(input, "Esc") || action == ACTION_INTERRUPT ||
        (action == ACTION_QUIT && !may_be_typing(shell))) {
        g_array_set_size(held, 0);
        return false;
    }
    if (held->len == 0 && !must_wait(shell, input))
        return false;

    g_array_append_vals(held, input, 1);
    return true;
}

bool held_keys_are_due(const Shell *shell)
{
    return shell->held_keys->len > 0 && !must_wait(shell, &g_array_index(shell->held_keys, Input, 0));
}

bool held_keys_release(Shell *shell, Input *input)
{
    GArray *held = shell->held_keys;
    if (!held_keys_are_due(shell))
        return false;

    *input = g_array_index(held, Input, 0);
    g_array_remove_index(held, 0);
    return true;
}
