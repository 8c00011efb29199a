// perf.data as a directory: the header is in `data`, --threads adds `data.N`, and --kcore adds `kcore_dir`.
#pragma once

#include "decode/input/perf/reader.h"

#define PERF_DIRECTORY_HEADER "data"

// Reads what lies beside the recording's file, if that is a directory's header.
bool perf_directory_read(PerfReader *reader, bool has_data_files, bool big_endian, GError **error);
