// The help dialog. It lists the keys of the current view and then the common ones, from the table of
// bindings.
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

static void add_row(Help *help, const char *keys, const char *text)
{
    HelpRow row = {.keys = keys, .text = text};
    g_array_append_val(help->rows, row);
}

// Whether the view binds the same keys itself.
static bool is_overridden(const Binding *common, ViewId view)
{
    size_t count;
    const Binding *bindings = action_bindings(&count);
    for (const Binding *own = bindings; own < bindings + count; own++)
        if (own->view == view && strcmp(own->keys, common->keys) == 0)
            return true;
    return false;
}

static void add_section(Help *help, ViewId scope)
{
    add_row(help, NULL, action_view_name(scope));

    size_t count;
    const Binding *bindings = action_bindings(&count);
    for (const Binding *binding = bindings; binding < bindings + count; binding++)
        if (binding->view == scope && !(scope == EVERY_VIEW && is_overridden(binding, help->shell->current)))
            add_row(help, binding->keys, binding->help);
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
    static const DialogType type = {.draw = draw, .input = take_input, .free = free_help};
    Help *help = g_new(Help, 1);
    *help = (Help){.shell = shell, .rows = g_array_new(false, false, sizeof(HelpRow))};

    add_section(help, shell->current);
    add_row(help, NULL, "");
    add_section(help, EVERY_VIEW);
    list_set_count(&help->list, help->rows->len);
    dialog_open(shell, &type, help);
}
