#include "ui/shell/glyphs.h"

#include "model/text/escape.h"

#include <langinfo.h>
#include <stdbool.h>

// Outside UTF-8 locales, each of the symbols is drawn as the ASCII character beside them.
static const struct {
    const char *symbols;
    char ascii;
} stand_ins[] = {
    {"─–—╌┄·╸", '-'},   {"━═", '='},      {"│┃▏▕╎┊", '|'},    {"┌┐└┘├┤┬┴┼╭╮╰╯", '+'},
    {"▸▶►→›»↳↪⇒", '>'}, {"◂◀←‹«↩↲", '<'}, {"▴▲↑", '^'},       {"▾▼↓", 'v'},
    {"●•◆■★", '*'},     {"○◦◇□", 'o'},    {"█▇▆▉▊▋▌▐▓", '#'}, {"▅▄▍▒", '='},
    {"▃▂▎░", ':'},      {"▁", '.'},       {"…≈", '~'},        {"×✗", 'x'},
    {"µ", 'u'},         {"↻⟳", '@'},      {"✓±", '+'},        {"⚠", '!'},
    {"−", '-'},         {"≤", '<'},       {"≥", '>'},
};

static bool is_utf8;

void glyphs_start(void)
{
    is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

// The character itself if the terminal can show it, or else its stand-in, or else 0.
static wchar_t showable(gunichar character)
{
    if (character < 0x80 || (is_utf8 && wcwidth((wchar_t)character) >= 0))
        return (wchar_t)character;

    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++)
        if (g_utf8_strchr(stand_ins[i].symbols, -1, character))
            return stand_ins[i].ascii;
    return 0;
}

static void append_code_point(GArray *glyphs, gunichar character)
{
    wchar_t code[16];
    int length = swprintf(code, G_N_ELEMENTS(code), L"\\u%04x", character);
    g_array_append_vals(glyphs, code, (guint)length);
}

GArray *glyphs_of(const char *text)
{
    g_autofree char *escaped = escape_text(text);
    GArray *glyphs = g_array_sized_new(true, false, sizeof(wchar_t), (guint)strlen(escaped));
    for (const char *at = escaped; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        wchar_t glyph = showable(character);
        if (glyph)
            g_array_append_val(glyphs, glyph);
        else
            append_code_point(glyphs, character);
    }
    return glyphs;
}

wchar_t glyphs_symbol(const char *symbol)
{
    wchar_t glyph = showable(g_utf8_get_char(symbol));
    return glyph ? glyph : '?';
}
