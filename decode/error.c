#include "decode/error.h"

// G_DEFINE_QUARK() would cache the quark without a lock, and workers fail at the same time.
GQuark ptview_error_quark(void)
{
    return g_quark_from_static_string("ptview_error");
}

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
