#include "ui/views/text/styled_text.h"

const char *styled_text_format(GStringChunk *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(strings, text);
}

void styled_text_add(StyledText *styled, Role role, const char *text)
{
    g_assert(styled->count < G_N_ELEMENTS(styled->pieces));
    styled->pieces[styled->count++] = (TextPiece){.text = text, .role = role};
}

void styled_text_add_name(StyledText *styled, Role role, const char *name)
{
    styled_text_add(styled, role, name);
    styled->pieces[styled->count - 1].kind = PIECE_NAME;
}

void styled_text_add_detail(StyledText *styled, Role role, const char *detail)
{
    styled_text_add(styled, role, detail);
    styled->pieces[styled->count - 1].kind = PIECE_DETAIL;
}

int styled_text_width(const StyledText *styled)
{
    int width = 0;
    for (size_t i = 0; i < styled->count; i++)
        width += text_width(styled->pieces[i].text);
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

static StyledText without_details(const StyledText *styled)
{
    StyledText kept = {0};
    for (size_t i = 0; i < styled->count; i++)
        if (styled->pieces[i].kind != PIECE_DETAIL)
            kept.pieces[kept.count++] = styled->pieces[i];
    return kept;
}

void styled_text_draw(Pen *pen, const StyledText *whole)
{
    StyledText styled = styled_text_width(whole) > pen_room(pen) ? without_details(whole) : *whole;
    int excess = styled_text_width(&styled) - pen_room(pen);

    for (const TextPiece *piece = styled.pieces; piece < styled.pieces + styled.count; piece++) {
        if (piece->kind != PIECE_NAME || excess <= 0) {
            pen_text(pen, piece->role, piece->text);
            continue;
        }

        Pen column = pen_take(pen, MAX(text_width(piece->text) - excess, SHORTEST_NAME));
        pen_name(&column, piece->role, piece->text);
        pen->x = column.x;
    }
}

void styled_text_draw_shifted(Pen *pen, const StyledText *styled, int shift)
{
    if (shift == 0) {
        styled_text_draw(pen, styled);
        return;
    }

    for (size_t i = 0; i < styled->count; i++)
        pen_text(pen, styled->pieces[i].role, text_skip_cells(styled->pieces[i].text, &shift));
}

void styled_text_draw_right(Pen *pen, const StyledText *styled)
{
    if (styled->count == 0)
        return;

    Pen column = pen_take_right(pen, styled_text_width(styled) + 2);
    pen_skip(&column, 1);
    styled_text_draw(&column, styled);
}
