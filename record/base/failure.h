// How recording fails. A message is one line that names the cause, and the code is the exit status.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RECORD_ERROR (record_error_quark())
GQuark record_error_quark(void);

// As env(1) has them.
typedef enum {
    FAILURE_OWN = 125,
    FAILURE_CANNOT_RUN = 126,
    FAILURE_NOT_FOUND = 127,
} Failure;

// Sets *error and returns false.
bool record_fail(GError **error, Failure failure, const char *format, ...) G_GNUC_PRINTF(3, 4);
