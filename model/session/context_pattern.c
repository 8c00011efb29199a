#include "model/session/context_pattern.h"

#include "model/text/escape.h"

#include <string.h>

// The colon of a final ":DIGITS", or NULL if `text` does not end that way.
static const char *find_line_suffix(const char *text)
{
    const char *colon = strrchr(text, ':');
    return colon && colon[1] && colon[1 + strspn(colon + 1, "0123456789")] == '\0' ? colon : NULL;
}

// Undoes the \xHH escapes from `text` up to `end`. Any other backslash stands for itself.
static char *unescape(const char *text, const char *end)
{
    GString *name = g_string_new(NULL);
    for (; text < end; text++) {
        bool is_escape = end - text >= 4 && text[0] == '\\' && text[1] == 'x' && g_ascii_isxdigit(text[2]) &&
                         g_ascii_isxdigit(text[3]);
        if (is_escape) {
            int byte = g_ascii_xdigit_value(text[2]) * 16 + g_ascii_xdigit_value(text[3]);
            g_string_append_c(name, (char)byte);
            text += 3;
        } else {
            g_string_append_c(name, *text);
        }
    }
    return g_string_free(name, false);
}

// Parses `text`, one NAME or NAME:LINE of `pattern`.
static bool add_step(GArray *steps, const char *text, const char *pattern, GError **error)
{
    const char *colon = find_line_suffix(text);
    guint64 line = 0;
    if (colon && !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL))
        return error_usage(error, "--context '%s': there is no line %s", pattern, colon + 1);

    const char *end = colon ? colon : text + strlen(text);
    if (end == text)
        return error_usage(error, "--context '%s' lacks a name; write it as in 'main;parse'", pattern);

    PatternStep step = {.name = unescape(text, end), .line = (uint32_t)line};
    g_array_append_val(steps, step);
    return true;
}

static void step_clear(void *step)
{
    g_free(((PatternStep *)step)->name);
}

ContextPattern *context_pattern_parse(const char *text, GError **error)
{
    g_autoptr(ContextPattern) pattern = g_new0(ContextPattern, 1);
    pattern->steps = g_array_new(false, false, sizeof(PatternStep));
    g_array_set_clear_func(pattern->steps, step_clear);

    g_autofree char *copy = g_strchug(g_strdup(text));
    pattern->anchored = copy[0] == '^';
    for (char *rest = pattern->anchored ? copy + 1 : copy; rest;) {
        char *step = strsep(&rest, ";");
        if (!add_step(pattern->steps, g_strstrip(step), text, error))
            return NULL;
    }
    return g_steal_pointer(&pattern);
}

void context_pattern_free(ContextPattern *pattern)
{
    if (!pattern)
        return;
    g_array_unref(pattern->steps);
    g_free(pattern);
}

static void escape_byte_at(GString *text, size_t index)
{
    char escaped[5];
    g_snprintf(escaped, sizeof escaped, "\\x%02x", (unsigned char)text->str[index]);
    g_string_erase(text, (gssize)index, 1);
    g_string_insert(text, (gssize)index, escaped);
}

void context_pattern_append_name(GString *text, const char *name)
{
    size_t start = text->len;
    escape_append_reserving(text, name, ";\\");
    if (text->len == start)
        return;

    // The parser takes a final ":DIGITS" for a line and a first '^' for an anchor, and strips spaces. Readers
    // of folded stacks take a first '#' for a comment.
    const char *colon = find_line_suffix(text->str + start);
    if (colon)
        escape_byte_at(text, (size_t)(colon - text->str));
    if (text->str[text->len - 1] == ' ')
        escape_byte_at(text, text->len - 1);
    if (strchr("^# ", text->str[start]))
        escape_byte_at(text, start);
}

char *context_pattern_of_names(const char *const *names, size_t count)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append_c(text, ';');
        context_pattern_append_name(text, names[i]);
    }
    return g_string_free(text, false);
}
