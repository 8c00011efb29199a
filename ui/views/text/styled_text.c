#include "ui/views/text/styled_text.h"

const char *phrase_format(GStringChunk *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(strings, text);
}

void phrase_add(Phrase *phrase, Role role, const char *text)
{
    g_assert(phrase->count < G_N_ELEMENTS(phrase->pieces));
    phrase->pieces[phrase->count++] = (Piece){.text = text, .role = role};
}

void phrase_add_name(Phrase *phrase, Role role, const char *name)
{
    phrase_add(phrase, role, name);
    phrase->pieces[phrase->count - 1].kind = PIECE_NAME;
}

void phrase_add_detail(Phrase *phrase, Role role, const char *detail)
{
    phrase_add(phrase, role, detail);
    phrase->pieces[phrase->count - 1].kind = PIECE_DETAIL;
}

int phrase_width(const Phrase *phrase)
{
    int width = 0;
    for (size_t i = 0; i < phrase->count; i++)
        width += text_width(phrase->pieces[i].text);
    return width;
}

const char *text_skip_cells(const char *text, int *cells)
{
    while (*cells > 0 && *text) {
        const char *next = g_utf8_find_next_char(text, NULL);
        g_autofree char *character = g_strndup(text, (size_t)(next - text));
        *cells -= text_width(character);
        text = next;
    }
    return text;
}

static Phrase without_details(const Phrase *phrase)
{
    Phrase kept = {0};
    for (size_t i = 0; i < phrase->count; i++)
        if (phrase->pieces[i].kind != PIECE_DETAIL)
            kept.pieces[kept.count++] = phrase->pieces[i];
    return kept;
}

void phrase_draw(Pen *pen, const Phrase *whole)
{
    Phrase phrase = phrase_width(whole) > pen_room(pen) ? without_details(whole) : *whole;
    int excess = phrase_width(&phrase) - pen_room(pen);
    for (const Piece *piece = phrase.pieces; piece < phrase.pieces + phrase.count; piece++) {
        if (piece->kind != PIECE_NAME || excess <= 0) {
            pen_text(pen, piece->role, piece->text);
            continue;
        }
        Pen column = pen_take(pen, MAX(text_width(piece->text) - excess, SHORTEST_NAME));
        pen_name(&column, piece->role, piece->text);
        pen->x = column.x;
    }
}

void phrase_draw_shifted(Pen *pen, const Phrase *phrase, int shift)
{
    if (shift == 0) {
        phrase_draw(pen, phrase);
        return;
    }
    for (size_t i = 0; i < phrase->count; i++)
        pen_text(pen, phrase->pieces[i].role, text_skip_cells(phrase->pieces[i].text, &shift));
}

void phrase_draw_right(Pen *pen, const Phrase *phrase)
{
    if (phrase->count == 0)
        return;
    Pen column = pen_take_right(pen, phrase_width(phrase) + 2);
    pen_skip(&column, 1);
    phrase_draw(&column, phrase);
}
