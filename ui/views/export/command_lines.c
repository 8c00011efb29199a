#include "ui/views/export/command_lines.h"

#include "ui/shell/canvas.h"

#define INDENT "  "
#define ENDING_WIDTH 2 // a closing quote and the backslash

// Steps over one character, escape or opening quote. `*quote` is the quote that is open: NULL, "'" or "$'".
static const char *step(const char *at, const char **quote)
{
    if (*at == '\\' && at[1] && (!*quote || **quote == '$'))
        return at + (*quote && at[1] == 'x' ? strlen("\\xHH") : 2);
    if (!*quote && g_str_has_prefix(at, "$'")) {
        *quote = "$'";
        return at + strlen(*quote);
    }
    if (*at == '\'')
        *quote = *quote ? NULL : "'";
    return g_utf8_next_char(at);
}

static int width_between(const char *start, const char *end)
{
    g_autofree char *text = g_strndup(start, (size_t)(end - start));
    return text_width(text);
}

// The end of what should stay on one line: an option and its value.
static const char *end_of_group(const char *at)
{
    const char *quote = NULL;
    while (*at && (quote || !g_str_has_prefix(at, " -")))
        at = step(at, &quote);
    return at;
}

static void break_line(GPtrArray *lines, GString *line, const char *ending, const char *start)
{
    g_ptr_array_add(lines, g_strconcat(line->str, ending, "\\", NULL));
    g_string_assign(line, start);
}

// Appends a group, and breaks it if it is too long for a line. Such a break must add no space. A backslash
// does not continue a line inside quotes, so they are closed before the break and opened again after it.
static void add_group(GPtrArray *lines, GString *line, const char *at, const char *end, int width)
{
    const char *quote = NULL;
    for (int used = text_width(line->str); at < end;) {
        const char *open = quote;
        const char *next = step(at, &quote);
        int needed = width_between(at, next);
        if (used + needed > width) {
            break_line(lines, line, open ? "'" : "", open ? open : "");
            used = text_width(line->str);
        }
        g_string_append_len(line, at, next - at);
        used += needed;
        at = next;
    }
}

GPtrArray *command_lines_break(const char *command, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    width -= ENDING_WIDTH;

    for (const char *at = command; *at;) {
        const char *end = end_of_group(at + (*at == ' '));
        if (*at == ' ' && text_width(line->str) + width_between(at, end) > width) {
            break_line(lines, line, " ", INDENT);
            at++;
        }
        add_group(lines, line, at, end, width);
        at = end;
    }

    g_ptr_array_add(lines, g_strdup(line->str));
    return lines;
}
