#include "model/text/escape.h"

#include <stdbool.h>
#include <string.h>

enum {
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
};

// The length of the UTF-8 character that starts `text`, or 0 if none does.
static size_t read_character(const char *text, gunichar *character)
{
    *character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(*character))
        return 0;
    return (size_t)(g_utf8_next_char(text) - text);
}

// Names are nearly always printable ASCII, which one quick loop passes over.
static const char *skip_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return text;
}

size_t escape_plain_length(const char *text)
{
    return (size_t)(skip_plain(text) - text);
}

// The length of the printable character that starts `text`, or 0. Format characters, such as those that turn
// the writing direction, are not printable.
static size_t printable_length(const char *text, const char *reserved)
{
    if ((unsigned char)*text < 0x80)
        return g_ascii_isprint(*text) && !(*reserved && strchr(reserved, *text));

    gunichar character;
    size_t length = read_character(text, &character);
    bool ends_line = character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR;
    return length > 0 && g_unichar_isprint(character) && !ends_line ? length : 0;
}

void escape_append_reserving(GString *out, const char *text, const char *reserved)
{
    while (*text) {
        bool has_reserved = *reserved && strpbrk(text, reserved);
        const char *end = has_reserved ? text : skip_plain(text);
        for (size_t length = printable_length(end, reserved); length > 0;
             length = printable_length(end, reserved))
            end += length;
        g_string_append_len(out, text, end - text);

        if (*end)
            g_string_append_printf(out, "\\x%02x", (unsigned char)*end++);
        text = end;
    }
}

void escape_append(GString *out, const char *text)
{
    escape_append_reserving(out, text, "");
}

char *escape_text(const char *text)
{
    GString *out = g_string_new(NULL);
    escape_append(out, text);
    return g_string_free(out, false);
}

void escape_append_json(GString *out, const char *text)
{
    if (!text) {
        g_string_append(out, "null");
        return;
    }

    const char *end = skip_plain(text);
    if (!*end && !strpbrk(text, "\"\\")) {
        g_string_append_c(out, '"');
        g_string_append_len(out, text, end - text);
        g_string_append_c(out, '"');
        return;
    }

    g_autofree char *repaired = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    for (const char *at = repaired ? repaired : text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_c(out, '\\');
        if (character < 0x80 && g_ascii_isprint(*at))
            g_string_append_c(out, *at);
        else if (character <= 0xffff && printable_length(at, "") == 0)
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_c(out, '"');
}

size_t escape_width(const char *escaped)
{
    const char *at = skip_plain(escaped);
    size_t width = (size_t)(at - escaped);
    for (; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}
