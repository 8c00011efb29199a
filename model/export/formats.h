// The table of export formats, and their names on the command line. --help, the man page, completion and the
// export dialog all follow this table.
#pragma once

#include "model/export/export.h"

const ExportFormat *export_formats(size_t *count);
// Fails, also for NULL, with a usage error that lists the formats.
const ExportFormat *export_find_format(const char *name, GError **error);

// "context", "nested" or "flat"; NULL for LAYOUT_DEFAULT.
const char *export_layout_name(ExportLayout layout);
// Fails with a usage error unless the format has the layout.
bool export_find_layout(const ExportFormat *format, const char *name, ExportLayout *layout, GError **error);
