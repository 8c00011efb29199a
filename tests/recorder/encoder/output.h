// Files in the output folder. A failure ends the program.
#pragma once

#include <glib.h>
#include <stdio.h>

FILE *output_open(const char *name_format, ...) G_GNUC_PRINTF(1, 2);

// Accepts NULL.
void output_close(FILE *file);
