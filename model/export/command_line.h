// Spells an export as a `ptview export` command, so that an export from the explorer can be repeated.
#pragma once

#include "model/export/export.h"
#include "model/open/open.h"

// The shell command that writes the same file. `opened_with` is what the session was opened with. The caller
// frees the text.
char *export_command_line(const ExportJob *job, const SessionOptions *opened_with, const char *path);
