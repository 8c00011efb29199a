// Trace-event JSON, as Perfetto and chrome://tracing open it: a slice per call, on a track per thread.
#pragma once

#include "model/export/export.h"

bool chrome_write(const ExportJob *job, FILE *out, GError **error);
