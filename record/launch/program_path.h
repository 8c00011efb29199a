// Finds the file that a command names, as execvp() would, before anything is started or overwritten.
#pragma once

#include "record/base/failure.h"

// NULL with FAILURE_NOT_FOUND or FAILURE_CANNOT_RUN. The caller frees the path.
char *program_path_find(const char *name, GError **error);

// Sets *error to what an exec of the command that failed with this errno means. Returns false.
bool program_path_fail(const char *name, int number, GError **error);
