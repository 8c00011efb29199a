// Sends an export to a file, a device or a stream, without ever harming an input or leaving half a file.
#pragma once

#include "model/export/export.h"

// A regular file is replaced in one step, and is left as it was on failure. A symbolic link is followed; a
// device or FIFO is written to. Refuses to write over the trace or a binary.
bool export_to_file(const ExportJob *job, const char *path, GError **error);
// `name` is the stream's, for messages. Refuses a stream that leads to the trace or a binary.
bool export_to_stream(const ExportJob *job, FILE *out, const char *name, GError **error);

// Removes the half-written file of the export in progress. For a signal handler that ends the process.
void export_discard_draft(void);
