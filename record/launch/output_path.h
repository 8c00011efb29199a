// Makes room for a new recording without losing the one before.
#pragma once

#include "record/base/failure.h"

// Creates the file, empty and for its owner alone, and returns its descriptor, or -1. What lay there becomes
// PATH.old, and `*kept_old` says so.
int output_path_create(const char *path, bool *kept_old, GError **error);
// Undoes that, for a command that never ran.
void output_path_restore(const char *path, bool kept_old);
