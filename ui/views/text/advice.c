#include "ui/views/text/advice.h"

#include "decode/error.h"
#include "ui/shell/action.h"

void advice_explain(Rect area, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *advice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    canvas_explain(area, reason, advice);
}

void advice_clear_selection(Rect area, const char *reason)
{
    advice_explain(area, reason, "Press %s to clear it, or a part of it.",
                   action_key(EVERY_VIEW, ACTION_CLEAR_SELECTION).text);
}

char *advice_on_failure(const GError *error, const char *redoes)
{
    if (error->code != ERROR_CANCELLED)
        return g_strdup(error->message);
    return g_strdup_printf("Cancelled. %s %s.", action_key(EVERY_VIEW, ACTION_REDRAW).text, redoes);
}
