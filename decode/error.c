#include "decode/error.h"

G_DEFINE_QUARK(ptview_error, ptview_error)

bool error_fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PTVIEW_ERROR, ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

bool error_usage(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PTVIEW_ERROR, ERROR_USAGE, format, arguments));
    va_end(arguments);
    return false;
}
