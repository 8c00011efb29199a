#include "ui/shell/name_fit.h"

#include "ui/shell/canvas.h"

#include <string.h>

#define ABI_TAG "[abi:"
#define SYSTEM_CALL_PREFIX "[syscall "

// The '>' that closes the '<' at `open`, or NULL.
static const char *closing_bracket(const char *open)
{
    size_t depth = 0;
    for (const char *at = open; *at; at++) {
        if (*at == '<')
            depth++;
        else if (*at == '>' && at[-1] != '-' && --depth == 0)
            return at;
    }
    return NULL;
}

// Template arguments always follow a name; other brackets, as in
// Rust's <Type as Trait>::method, say what the function is, and stay.
char *name_without_arguments(const char *name)
{
    GString *text = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (g_str_has_prefix(at, ABI_TAG) && strchr(at, ']')) {
            at = strchr(at, ']');
            continue;
        }

        g_string_append_c(text, *at);
        bool follows_name = at != name && (g_ascii_isalnum(at[-1]) || at[-1] == '_');
        follows_name |= g_str_has_suffix(text->str, "operator<< <") && at[1] != ' ';
        if (*at != '<' || !follows_name || g_str_has_suffix(text->str, "operator<"))
            continue;

        const char *close = closing_bracket(at);
        g_string_append(text, close ? "…>" : at + 1);
        if (!close)
            break;
        at = close;
    }
    return g_string_free(text, false);
}

// Drops the namespaces and classes before each name that stands in parentheses.
static char *without_parameter_scopes(const char *name)
{
    GString *text = g_string_new(NULL);
    size_t word_start = 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth > 0 && g_str_has_prefix(at, "::")) {
            g_string_truncate(text, word_start);
            at++;
            continue;
        }

        g_string_append_c(text, *at);
        depth += (*at == '(') - (*at == ')');
        if (*at == '(' || *at == ' ')
            word_start = text->len;
    }
    return g_string_free(text, false);
}

// What follows the first "::" outside any brackets, or NULL.
static const char *after_outer_scope(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at && !(depth == 0 && g_str_has_prefix(at, "operator ")); at++) {
        if (depth == 0 && g_str_has_prefix(at, "::") && at[2])
            return at + 2;
        depth += (strchr("(<{", *at) != NULL) - (strchr(")>}", *at) != NULL);
    }
    return NULL;
}

char *name_fit(const char *name, int width)
{
    if (text_width(name) <= width)
        return g_strdup(name);
    if (g_str_has_prefix(name, SYSTEM_CALL_PREFIX))
        return g_strconcat("[", name + strlen(SYSTEM_CALL_PREFIX), NULL);

    g_autofree char *plain = name_without_arguments(name);
    if (text_width(plain) <= width)
        return g_steal_pointer(&plain);

    g_autofree char *plainer = without_parameter_scopes(plain);
    if (text_width(plainer) <= width)
        return g_steal_pointer(&plainer);

    const char *rest = plainer;
    while (after_outer_scope(rest)) {
        rest = after_outer_scope(rest);
        if (text_width(rest) < width)
            return g_strconcat("…", rest, NULL);
    }
    return g_strdup(rest);
}
