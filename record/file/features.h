// The sections at the end of a perf.data: the machine, the command line, the build ids and an index.
#pragma once

#include "record/file/sideband.h"

// Adds one entry to a table of build ids.
void features_list_build_id(GByteArray *table, const char *path, const ElfId *id);

// At least as many bytes as the sections take.
size_t features_size(const PerfFile *file, const GByteArray *build_ids, char **command_line);
// Writes the sections, which completes the file.
void features_finish_file(PerfFile *file, GByteArray *build_ids, char **command_line);
