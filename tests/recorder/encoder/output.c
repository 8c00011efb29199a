#include "tests/recorder/encoder/output.h"

#include "tests/recorder/encoder/options.h"

#include <err.h>

FILE *output_open(const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);
    g_autofree char *path = g_build_filename(options.output_folder, name, NULL);
    FILE *file = fopen(path, "w");
    if (!file)
        err(1, "%s", path);
    return file;
}

void output_close(FILE *file)
{
    if (file && (ferror(file) || fclose(file) != 0))
        err(1, "cannot write to %s", options.output_folder);
}
