// The one error convention: a function that can fail takes a GError ** and returns false or NULL.
// A message is one line without a final full stop. It names the file, the cause and any remedy.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PTVIEW_ERROR (ptview_error_quark())
GQuark ptview_error_quark(void);

typedef enum {
    ERROR_FAILED,    // exit status 1
    ERROR_USAGE,     // exit status 2
    ERROR_CANCELLED, // the user stopped the work
} ErrorCode;

// Both set *error and return false.
bool error_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
