#include "record/base/failure.h"

// G_DEFINE_QUARK() would cache the quark without a lock, and workers fail at the same time.
GQuark record_error_quark(void)
{
    return g_quark_from_static_string("ptview_record_error");
}

bool record_fail(GError **error, Failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RECORD_ERROR, (int)failure, format, arguments));
    va_end(arguments);
    return false;
}
