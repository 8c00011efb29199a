#include "model/text/name_forms.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ABI_TAG "[abi:"
#define OPERATOR "operator"

static bool is_in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c & 0x80;
}

// The length of "operator<<" or the like at `at`, whose signs are no brackets. 0 for any other text.
static size_t operator_length(const char *name, const char *at)
{
    // Where one sign begins another, the longer comes first.
    static const char *const signs[] = {"<=>", "<<=", "<<", "<=", "<", "()", "[]", " new[]", " delete[]"};
    if (!g_str_has_prefix(at, OPERATOR) || (at != name && is_in_word(at[-1])))
        return 0;

    const char *sign = at + strlen(OPERATOR);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (g_str_has_prefix(sign, signs[i]))
            return strlen(OPERATOR) + strlen(signs[i]);
    size_t length = strspn(sign, "+-*/%^&|~!=>,");
    return length > 0 ? strlen(OPERATOR) + length : 0;
}

// 1 for a bracket that opens, -1 for one that closes, and else 0.
static int bracket_step(const char *name, const char *at)
{
    bool is_arrow = *at == '>' && at != name && at[-1] == '-';
    return (strchr("(<[{", *at) != NULL) - (strchr(")>]}", *at) != NULL && !is_arrow);
}

// The bracket that closes the '<' or '[' at `open`, or NULL.
static const char *closing_bracket(const char *open)
{
    char close = *open == '<' ? '>' : ']';
    size_t depth = 0;
    for (const char *at = open; *at; at += MAX(operator_length(open, at), 1)) {
        if (*at == *open)
            depth++;
        else if (*at == close && at[-1] != '-' && --depth == 0)
            return at;
    }
    return NULL;
}

// Whether the bracket at `at` opens arguments, given the text before it. Other brackets, as in Rust's
// <Type as Trait>::method and slice::<impl [T]>::len, say what the function is.
static bool opens_arguments(const GString *before, const char *at, bool follows_operator)
{
    bool follows_word = before->len > 0 && is_in_word(before->str[before->len - 1]);
    if (*at == '[') // Go's; the size of an array is none
        return follows_word && (g_ascii_isalpha(at[1]) || at[1] == '*' || at[1] == '.');
    if (*at != '<' || at[1] == ' ')
        return false;
    if (g_str_has_suffix(before->str, "::"))
        return !g_str_has_prefix(at, "<impl ");
    return follows_word || follows_operator;
}

char *name_without_arguments(const char *name)
{
    GString *text = g_string_new(NULL);
    size_t operator_end = SIZE_MAX; // in `text`
    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        if (length > 0) {
            length += at[length] == ' '; // as in "operator< <int>"
            operator_end = g_string_append_len(text, at, (gssize)length)->len;
            at += length;
        } else if (g_str_has_prefix(at, ABI_TAG) && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
        } else if (opens_arguments(text, at, text->len == operator_end)) {
            const char *close = closing_bracket(at);
            if (!close)
                return g_string_free(g_string_append(text, at), false);
            g_string_append_printf(text, "%c…%c", *at, *close);
            at = close + 1;
        } else {
            g_string_append_c(text, *at++);
        }
    }
    return g_string_free(text, false);
}

// Whether the part of a name at `at` only adds to the part before it: it is Rust's generic arguments, or a
// closure, which has no name of its own.
static bool is_appendage(const char *at)
{
    static const char *const starts[] = {"<…>", "{", "$_", "'lambda"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(at, starts[i]))
            return !g_str_has_prefix(at, "{impl#");
    return false;
}

char *name_without_inner_scopes(const char *name)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GArray) starts =
        g_array_new(false, false, sizeof(size_t)); // of the last name in each open bracket
    for (const char *at = name; *at; at++) {
        size_t length = operator_length(name, at);
        size_t *start = starts->len > 0 ? &g_array_index(starts, size_t, starts->len - 1) : NULL;
        if (length > 0) {
            g_string_append_len(text, at, (gssize)length);
            at += length - 1;
            continue;
        }
        if (start && g_str_has_prefix(at, "::") && !is_appendage(at + 2)) {
            g_string_truncate(text, *start);
            at++;
            continue;
        }

        g_string_append_c(text, *at);
        if (bracket_step(name, at) > 0)
            g_array_append_val(starts, text->len);
        else if (start && bracket_step(name, at) < 0)
            g_array_set_size(starts, starts->len - 1);
        else if (start && strchr(" &*", *at))
            *start = text->len;
    }
    return g_string_free(text, false);
}

// The part of the name that follows the one at `part`, or NULL. Parts are divided by "::", or by the dots
// around a receiver in Go, as in list.(*List).Len.
static const char *next_part(const char *part)
{
    int depth = 0;
    for (const char *at = part; *at; at += MAX(operator_length(part, at), 1)) {
        if (depth == 0 && g_str_has_prefix(at, OPERATOR " ") && at == part)
            return NULL; // a conversion, whose type may have scopes
        if (depth == 0 && g_str_has_prefix(at, "::") && at[2])
            return at + 2;
        if (depth == 0 && *at == '.' && at != part && at[1] &&
            (at[1] == '(' || (*part == '(' && at[-1] == ')')))
            return at + 1;
        depth += bracket_step(part, at);
    }
    return NULL;
}

const char *name_after_outer_scope(const char *name)
{
    // The outermost part can go if a later one names a function. C++ calls a lambda's code operator().
    bool follows_appendage = false;
    for (const char *part = next_part(name); part; part = next_part(part)) {
        bool is_lambda_code = follows_appendage && g_str_has_prefix(part, OPERATOR "()");
        follows_appendage = is_appendage(part);
        if (follows_appendage || is_lambda_code)
            continue;

        const char *rest = next_part(name);
        while (rest != part && is_appendage(rest))
            rest = next_part(rest);
        return rest;
    }
    return NULL;
}
