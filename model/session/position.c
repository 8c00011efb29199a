#include "model/session/position.h"

#include <glib.h>
#include <inttypes.h>

char *position_format(Position position)
{
    return g_strdup_printf("%" PRIu32 ".%" PRIx64 ".%" PRIu32 ".%" PRIu32, position.stream, position.offset,
                           position.span, position.step);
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
