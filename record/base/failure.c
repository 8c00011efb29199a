#include "record/base/failure.h"

G_DEFINE_QUARK(ptview_record_error, record_error)

bool record_fail(GError **error, Failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RECORD_ERROR, (int)failure, format, arguments));
    va_end(arguments);
    return false;
}
