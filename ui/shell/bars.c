// The title bar, the tabs and the hint bar.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "model/open/selection_text.h"

#define PROGRESS_BAR_WIDTH 10
#define PROGRESS_WIDTH 18 // without a bar
#define HINT_GAP 2

void bars_draw_title(Shell *shell, Rect row)
{
    Pen pen = pen_at(row, 0);
    Pen background = pen;
    pen_repeat(&background, ROLE_TITLE, row.width, " ");
    g_autofree char *file = g_path_get_basename(shell->session->recording->path);
    g_autofree char *selected = selection_describe(shell->selection, shell->session, " · ");
    if (*selected) {
        int room = row.width - MIN(text_width(file) + 11, row.width / 3);
        g_autofree char *full = g_strconcat(" selection: ", selected, NULL);
        const char *text = text_width(full) < room ? full : full + strlen(" selection:");
        Pen right = pen_take_right(&pen, MIN(text_width(text) + 1, room));
        Pen margin = pen_take_right(&right, 1);
        pen_text(&right, ROLE_TITLE_SELECTION, text);
        pen_text(&margin, ROLE_TITLE_SELECTION, " ");
        pen_take_right(&pen, 1);
    }
    pen_text(&pen, ROLE_TITLE, " ptview  ");
    pen_name(&pen, ROLE_TITLE_STRONG, file);
    for (char **part = shell->headline; *part && text_width(*part) + 3 <= pen_room(&pen); part++)
        pen_format(&pen, ROLE_TITLE, "%s%s", part == shell->headline ? "  " : " · ", *part);
}

static void add_spot(Shell *shell, const Pen *from, const Pen *to, Action action)
{
    HintSpot spot = {{from->x, from->y, to->x - from->x, 1}, action};
    g_array_append_val(shell->hints, spot);
}

static void draw_progress(Pen *row, const Progress *progress)
{
    const char *stage = progress->stage;
    uint64_t total = progress->total, done = progress->done;
    bool has_bar = total > 0 && pen_room(row) >= PROGRESS_WIDTH + PROGRESS_BAR_WIDTH + 1;
    g_autofree char *words = g_strconcat(stage ? stage : "working", total ? "" : "…", NULL);
    Pen pen =
        pen_take_right(row, text_width(words) + (total ? 6 : 1) + (has_bar ? PROGRESS_BAR_WIDTH + 1 : 0));
    Pen figure = pen_take_right(&pen, total ? 6 : 0);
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
    int full_width = 0;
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
        add_spot(shell, &start, &pen, ACTION_SHOW_VIEW + id);
    }
    const Progress *progress = jobs_progress(shell);
    if (progress)
        draw_progress(&pen, progress);
}

typedef struct {
    char keys[32];
    const char *word;
    Action action;
    int rank; // the lowest give way last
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

static void add_hint(GArray *hints, const Binding *binding, int rank)
{
    Hint *last = hints->len ? &g_array_index(hints, Hint, hints->len - 1) : NULL;
    if (!last || strcmp(last->word, binding->hint) != 0) {
        g_array_append_vals(hints, &(Hint){.word = binding->hint, .action = binding->action, .rank = rank},
                            1);
        last = &g_array_index(hints, Hint, hints->len - 1);
    }
    append_first_key(last, binding->keys);
}

// A view's hints rank by their order, from 2 up. Negative for a hint that does not apply now.
static int common_rank(const Shell *shell, Action action)
{
    switch (action) {
    case ACTION_HELP:
        return 0;
    case ACTION_BACK:
        return shell->trail->len > 0 ? 3 : -1;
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
    Rect area = {bar.x, bar.y + 1 - rows, bar.width, rows};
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
    g_autoptr(GArray) hints = g_array_new(false, false, sizeof(Hint));
    size_t count;
    const Binding *bindings = action_bindings(&count);
    for (const Binding *binding = bindings; binding < bindings + count; binding++) {
        if (!binding->hint)
            continue;
        if (binding->view == scope && (!offers || offers(data, binding->action)))
            add_hint(hints, binding, (int)hints->len + 2);
        else if (binding->view == EVERY_VIEW && scope < VIEW_COUNT &&
                 common_rank(shell, binding->action) >= 0)
            add_hint(hints, binding, common_rank(shell, binding->action));
    }
    fit_hints(hints, bar.width);
    Pen pen = pen_at(bar, 0);
    for (guint i = 0; i < hints->len; i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        Pen start = pen;
        dialog_draw_hint(&pen, hint->keys, hint->word);
        add_spot(shell, &start, &pen, hint->action);
    }
}
