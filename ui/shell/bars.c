// The title bar, the tabs and the hint bar.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "decode/binary/download.h"
#include "model/stacks/hiding.h"
#include "model/text/quantity.h"

#define PROGRESS_BAR_WIDTH 10
#define PROGRESS_WIDTH 18 // without a bar
#define PERCENT_WIDTH 6
#define HINT_GAP 2

// Takes its room from the right end of the title bar, and leaves `title_width` cells if it can.
static void draw_selection(const Shell *shell, Pen *pen, int title_width)
{
    g_autofree char *selected = shell_describe_selection(shell, shell->selection, " · ");
    if (!*selected)
        return;

    int room = pen_room(pen) - MIN(title_width, pen_room(pen) / 3);
    g_autofree char *full = g_strconcat(" selection: ", selected, NULL);
    const char *text = text_width(full) < room ? full : full + strlen(" selection:");

    Pen right = pen_take_right(pen, MIN(text_width(text) + 1, room));
    Pen margin = pen_take_right(&right, 1);
    pen_text(&right, ROLE_TITLE_SELECTION, text);
    pen_text(&margin, ROLE_TITLE_SELECTION, " ");
    pen_take_right(pen, 1);
}

static bool is_just_my_code(const GPtrArray *patterns)
{
    guint count = 0;
    while (count < patterns->len && g_strv_contains(hiding_foreign_classes, patterns->pdata[count]))
        count++;
    return count == patterns->len && count == g_strv_length((char **)hiding_foreign_classes);
}

// Takes its room from the right end of what is left of the title bar.
static void draw_hidden(const GPtrArray *patterns, Pen *pen)
{
    g_autoptr(GString) text = g_string_new(" hiding");
    for (guint i = 0; i < patterns->len; i++)
        g_string_append_printf(text, " %s", (const char *)patterns->pdata[i]);
    g_string_append_c(text, ' ');
    if (is_just_my_code(patterns))
        g_string_assign(text, " just my code ");

    Pen right = pen_take_right(pen, MIN(text_width(text->str), pen_room(pen) / 2));
    pen_text(&right, ROLE_TAB, text->str);
}

void bars_draw_title(Shell *shell, Rect row)
{
    Pen pen = pen_at(row, 0);
    Pen background = pen;
    pen_repeat(&background, ROLE_TITLE, row.width, " ");

    g_autofree char *file = g_path_get_basename(shell->session->recording->path);
    draw_selection(shell, &pen, text_width(" ptview  ") + text_width(file) + 2);

    if (shell->selection->hidden->len > 0)
        draw_hidden(shell->selection->hidden, &pen);
    pen_text(&pen, ROLE_TITLE, " ptview  ");
    if (shell->invocation->old_session) {
        g_autofree char *old = g_path_get_basename(shell->invocation->old_session->recording->path);
        pen_format(&pen, ROLE_TITLE, "%s → ", old);
    }
    pen_name(&pen, ROLE_TITLE_STRONG, file);
    for (char **part = shell->headline; *part && text_width(*part) + 3 <= pen_room(&pen); part++)
        pen_format(&pen, ROLE_TITLE, "%s%s", part == shell->headline ? "  " : " · ", *part);
}

// Makes what was drawn between two states of a pen clickable.
static void add_button(Shell *shell, const Pen *from, const Pen *to, Action action)
{
    Button button = {.area = {.x = from->x, .y = from->y, .width = to->x - from->x, .height = 1},
                     .action = action};
    g_array_append_val(shell->buttons, button);
}

static void draw_progress(Pen *row, const Progress *progress)
{
    const char *stage = progress->stage;
    uint64_t total = progress->total, done = progress->done;
    bool has_bar = total > 0 && pen_room(row) >= PROGRESS_WIDTH + PROGRESS_BAR_WIDTH + 1;
    g_autofree char *words = g_strconcat(stage ? stage : "working", total ? "" : "…", NULL);

    int percent_width = total ? PERCENT_WIDTH : 0;
    Pen pen = pen_take_right(row, text_width(words) + MAX(percent_width, 1) +
                                      (has_bar ? PROGRESS_BAR_WIDTH + 1 : 0));
    Pen figure = pen_take_right(&pen, percent_width);
    pen_text(&pen, ROLE_WARNING, words);
    if (total == 0)
        return;

    double fraction = (double)MIN(done, total) / (double)total;
    if (has_bar) {
        int filled = (int)(fraction * PROGRESS_BAR_WIDTH);
        pen_skip(&pen, 1);
        pen_repeat(&pen, ROLE_WARNING, filled, "━");
        pen_repeat(&pen, ROLE_BORDER, PROGRESS_BAR_WIDTH - filled, "─");
    }
    pen_format(&figure, ROLE_WARNING, " %3d%%", (int)(fraction * 100));
}

void bars_draw_tabs(Shell *shell, Rect row)
{
    Pen pen = pen_at(row, 0);
    const Progress *progress = jobs_progress(shell);
    int full_width = progress ? PROGRESS_WIDTH : 0;
    for (ViewId id = 0; id < VIEW_COUNT; id++)
        full_width += text_width(action_view_name(id)) + 4;

    for (ViewId id = 0; id < VIEW_COUNT; id++) {
        Pen start = pen;
        if (id == shell->current) {
            pen_format(&pen, ROLE_TAB, " %s %s ", action_view_key(id).text, action_view_name(id));
        } else {
            pen_format(&pen, ROLE_KEY, " %s ", action_view_key(id).text);
            if (full_width <= row.width)
                pen_format(&pen, ROLE_TEXT, "%s ", action_view_name(id));
        }
        add_button(shell, &start, &pen, ACTION_SHOW_VIEW + id);
    }

    // A job that waits for a download makes no progress of its own.
    DownloadStatus download = download_status();
    if (progress && download.activity)
        draw_progress(
            &pen, &(Progress){.stage = download.activity, .done = download.done, .total = download.total});
    else if (progress)
        draw_progress(&pen, progress);
}

typedef struct {
    char keys[32];
    const char *word;
    Action action;
    int rank; // a narrow screen drops the highest ranks first
} Hint;

static void append_first_key(Hint *hint, const char *keys)
{
    static const char *const arrows[][2] = {{"Up", "↑"}, {"Down", "↓"}, {"Left", "←"}, {"Right", "→"}};
    g_autofree char *key = g_strndup(keys, strcspn(keys, " "));
    const char *arrow = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(arrows); i++)
        if (strcmp(key, arrows[i][0]) == 0)
            arrow = arrows[i][1];

    if (*hint->keys && !arrow)
        g_strlcat(hint->keys, "/", sizeof hint->keys);
    g_strlcat(hint->keys, arrow ? arrow : key, sizeof hint->keys);
}

// Bindings in a row that have the same word share one hint, as in "↑↓ move".
static void add_hint(GArray *hints, const Binding *binding, int rank)
{
    Hint *last = hints->len ? &g_array_index(hints, Hint, hints->len - 1) : NULL;
    if (!last || strcmp(last->word, binding->hint) != 0) {
        Hint hint = {.word = binding->hint, .action = binding->action, .rank = rank};
        g_array_append_val(hints, hint);
        last = &g_array_index(hints, Hint, hints->len - 1);
    }
    append_first_key(last, binding->keys);
}

static bool has_hint(const GArray *hints, Action action)
{
    for (guint i = 0; i < hints->len; i++)
        if (g_array_index(hints, Hint, i).action == action)
            return true;
    return false;
}

// The rank of a hint for every view, or -1 if it does not apply now. A view's own hints rank by their order,
// from 2 up.
static int common_rank(const Shell *shell, Action action)
{
    switch (action) {
    case ACTION_HELP:
        return 0;
    case ACTION_BACK:
        return shell->back_stack->len > 0 ? 3 : -1;
    case ACTION_CLEAR_SELECTION:
        return selection_is_everything(shell->selection) ? -1 : 3;
    case ACTION_SEARCH:
        return 8;
    case ACTION_QUIT:
        return 7;
    default:
        return 1;
    }
}

// Drops the least important hints until the rest fit.
static void fit_hints(GArray *hints, int width)
{
    while (hints->len > 0) {
        int needed = 1 - HINT_GAP;
        guint least = 0;
        for (guint i = 0; i < hints->len; i++) {
            const Hint *hint = &g_array_index(hints, Hint, i);
            needed += text_width(hint->keys) + 1 + text_width(hint->word) + HINT_GAP;
            if (hint->rank >= g_array_index(hints, Hint, least).rank)
                least = i;
        }
        if (needed <= width)
            return;
        g_array_remove_index(hints, least);
    }
}

void dialog_draw_hint(Pen *pen, const char *keys, const char *word)
{
    pen_format(pen, ROLE_KEY, " %s ", keys);
    pen_text(pen, ROLE_TEXT, word);
    pen_skip(pen, HINT_GAP - 1);
}

// A long message grows upwards over the view, so that its remedy is not cut off.
static void draw_message(const Shell *shell, Rect bar)
{
    g_autoptr(GPtrArray) lines = text_wrap(shell->message, bar.width - 2);
    int rows = MIN((int)lines->len, bar.y / 2);
    Rect area = {.x = bar.x, .y = bar.y + 1 - rows, .width = bar.width, .height = rows};
    for (int row = 0; row < rows; row++) {
        Pen pen = pen_highlighted(area, row, HIGHLIGHT_NONE);
        pen_format(&pen, shell->message_role, " %s", (char *)lines->pdata[row]);
    }
}

void dialog_draw_hints(Shell *shell, Rect bar, ViewId scope, bool (*offers)(void *data, Action action),
                       void *data)
{
    if (shell->message) {
        draw_message(shell, bar);
        return;
    }
    if (shell->held_keys->len > 0 && jobs_progress(shell)) {
        Pen pen = pen_at(bar, 0);
        pen_format(&pen, ROLE_WARNING, " %s will act once this is done ",
                   quantity_of(shell->held_keys->len, "key").text);
        dialog_draw_hint(&pen, "Esc", "forget");
        return;
    }

    g_autoptr(GArray) hints = g_array_new(false, false, sizeof(Hint));
    size_t count;
    const Binding *bindings = action_bindings(&count);
    for (const Binding *binding = bindings; binding < bindings + count; binding++) {
        if (!binding->hint)
            continue;
        if (binding->view == scope && (!offers || offers(data, binding->action)))
            add_hint(hints, binding, (int)hints->len + 2);
        else if (binding->view == EVERY_VIEW && scope < VIEW_COUNT && !has_hint(hints, binding->action) &&
                 common_rank(shell, binding->action) >= 0)
            add_hint(hints, binding, common_rank(shell, binding->action));
    }

    fit_hints(hints, bar.width);
    Pen pen = pen_at(bar, 0);
    for (guint i = 0; i < hints->len; i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        Pen start = pen;
        dialog_draw_hint(&pen, hint->keys, hint->word);
        add_button(shell, &start, &pen, hint->action);
    }
}
