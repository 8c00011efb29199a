// Line, function and branch coverage as an lcov tracefile, for genhtml, editors and coverage services.
#pragma once

#include "model/export/export.h"

bool lcov_write(const ExportJob *job, FILE *out, GError **error);
