#include "model/session/position.h"

#include "model/text/digits.h"

#include <glib.h>

char *position_format(Position position)
{
    char text[4 * (MAX_DIGITS + 1)];
    char *end = digits_write(text, position.stream, 10, 1);
    *end++ = '.';
    end = digits_write(end, position.offset, 16, 1);
    *end++ = '.';
    end = digits_write(end, position.span, 10, 1);
    *end++ = '.';
    end = digits_write(end, position.step, 10, 1);
    return g_strndup(text, (gsize)(end - text));
}

bool position_parse(const char *text, Position *position)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 0);
    guint64 stream, offset, span, step;
    if (g_strv_length(parts) != 4 ||
        !g_ascii_string_to_unsigned(parts[0], 10, 0, UINT32_MAX, &stream, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 16, 0, UINT64_MAX, &offset, NULL) ||
        !g_ascii_string_to_unsigned(parts[2], 10, 0, UINT32_MAX, &span, NULL) ||
        !g_ascii_string_to_unsigned(parts[3], 10, 0, UINT32_MAX, &step, NULL))
        return false;

    *position = (Position){
        .offset = offset, .stream = (uint32_t)stream, .span = (uint32_t)span, .step = (uint32_t)step};
    return true;
}
