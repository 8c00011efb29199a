// The keys of the current view, and then the common ones, from the table of bindings.
#include "ui/shell/state.h"

#include "ui/shell/list.h"

#define HELP_WIDTH 80
#define KEYS_WIDTH 16

typedef struct {
    const char *keys; // NULL in a heading
    const char *text;
} HelpRow;

typedef struct {
    Shell *shell;
    GArray *rows; // HelpRow
    List list;
} Help;

static void add_section(Help *help, ViewId scope)
{
    g_array_append_vals(help->rows, &(HelpRow){.text = action_view_name(scope)}, 1);
    size_t count;
    const Binding *bindings = action_bindings(&count);
    for (const Binding *binding = bindings; binding < bindings + count; binding++) {
        bool is_shadowed = false;
        for (const Binding *own = bindings; own < bindings + count && scope == EVERY_VIEW; own++)
            is_shadowed |= own->view == help->shell->current && strcmp(own->keys, binding->keys) == 0;
        if (binding->view == scope && !is_shadowed)
            g_array_append_vals(help->rows, &(HelpRow){binding->keys, binding->help}, 1);
    }
}

static void draw_row(void *data, size_t index, Pen *pen)
{
    const Help *help = data;
    const HelpRow *row = &g_array_index(help->rows, HelpRow, index);
    pen_skip(pen, 1);
    if (row->keys)
        pen_left(pen, ROLE_KEY, KEYS_WIDTH, row->keys);
    pen_text(pen, row->keys ? ROLE_TEXT : ROLE_STRONG, row->text);
}

static void draw(void *data, Rect body, Rect bar)
{
    Help *help = data;
    Rect box = rect_centre(body, HELP_WIDTH, (int)help->rows->len + 2);
    list_draw(&help->list, canvas_box(box, "Keys", true), true, draw_row, help);
    Pen pen = pen_at(bar, 0);
    dialog_draw_hint(&pen, "↑↓", "move");
    dialog_draw_hint(&pen, "Space", "more");
    dialog_draw_hint(&pen, "Esc", "close");
}

static void take_input(void *data, const Input *input)
{
    Help *help = data;
    Action action = input_is(input, "Space") ? ACTION_PAGE_DOWN : action_for_key(EVERY_VIEW, input->key);
    if (input->kind == INPUT_MOUSE)
        list_mouse(&help->list, &input->mouse);
    else if (action == ACTION_BACK || action == ACTION_QUIT || action == ACTION_HELP || action == ACTION_OPEN)
        dialog_close(help->shell, help);
    else
        list_act(&help->list, action);
}

static void free_help(void *data)
{
    Help *help = data;
    g_array_unref(help->rows);
    g_free(help);
}

void help_open(Shell *shell)
{
    static const DialogType type = {draw, take_input, free_help};
    Help *help = g_new(Help, 1);
    *help = (Help){.shell = shell, .rows = g_array_new(false, false, sizeof(HelpRow))};
    add_section(help, shell->current);
    g_array_append_vals(help->rows, &(HelpRow){.text = ""}, 1);
    add_section(help, EVERY_VIEW);
    list_set_count(&help->list, help->rows->len);
    dialog_open(shell, &type, help);
}
