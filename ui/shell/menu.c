// Lets the user pick one of a few items.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "ui/shell/list.h"

typedef struct {
    Shell *shell;
    char *title;
    GPtrArray *items; // char *
    int width;
    List list;
    MenuAnswer *answer;
    void *data;
} Menu;

static void draw_item(void *data, size_t row, Pen *pen)
{
    const Menu *menu = data;
    pen_skip(pen, 1);
    pen_name(pen, ROLE_TEXT, menu->items->pdata[row]);
}

static void draw(void *data, Rect body, Rect bar)
{
    Menu *menu = data;
    Rect box = rect_centre(body, menu->width + 4, (int)menu->items->len + 2);
    list_draw(&menu->list, canvas_box(box, menu->title, true), true, draw_item, menu);

    Pen pen = pen_at(bar, 0);
    dialog_draw_hint(&pen, "↑↓", "move");
    dialog_draw_hint(&pen, "Enter", "choose");
    dialog_draw_hint(&pen, "Esc", "cancel");
}

static void take_input(void *data, const Input *input)
{
    Menu *menu = data;
    Action action = action_for_key(EVERY_VIEW, input->key);
    if (input->kind == INPUT_MOUSE) {
        bool is_on_item = list_mouse(&menu->list, &input->mouse);
        if (input->mouse.kind == MOUSE_CLICK)
            action = is_on_item ? ACTION_OPEN : ACTION_BACK;
    }

    if (action == ACTION_OPEN)
        menu->answer(menu->data, menu->list.cursor);
    if (action == ACTION_OPEN || action == ACTION_BACK || action == ACTION_QUIT)
        dialog_close(menu->shell, menu);
    else
        list_act(&menu->list, action);
}

static void free_menu(void *data)
{
    Menu *menu = data;
    g_free(menu->title);
    g_ptr_array_unref(menu->items);
    g_free(menu);
}

void shell_menu(Shell *shell, const char *title, const char *const *items, size_t count, MenuAnswer *answer,
                void *data)
{
    static const DialogType type = {.draw = draw, .input = take_input, .free = free_menu};
    Menu *menu = g_new(Menu, 1);
    *menu = (Menu){.shell = shell,
                   .title = g_strdup(title),
                   .items = g_ptr_array_new_with_free_func(g_free),
                   .width = text_width(title) + 2,
                   .answer = answer,
                   .data = data};

    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(menu->items, g_strdup(items[i]));
        menu->width = MAX(menu->width, text_width(items[i]));
    }

    list_set_count(&menu->list, count);
    dialog_open(shell, &type, menu);
}
