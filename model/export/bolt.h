// BOLT's pre-aggregated profile, for `llvm-bolt --pa -p FILE`. It has only addresses, so it needs neither
// symbols nor debug info.
#pragma once

#include "model/export/export.h"

bool bolt_write(const ExportJob *job, FILE *out, GError **error);
