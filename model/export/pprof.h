// pprof's gzipped protocol buffer, with a sample for each thread, stack and source line.
#pragma once

#include "model/export/export.h"

bool pprof_write(const ExportJob *job, FILE *out, GError **error);
