// Folded stacks, "root;...;leaf WEIGHT", as flame graph tools read them.
#pragma once

#include "model/export/export.h"

bool folded_write(const ExportJob *job, FILE *out, GError **error);
