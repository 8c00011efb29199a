// The formats for compilers: LLVM's text sample profile, and the range and branch counts behind it.
#pragma once

#include "model/export/export.h"

bool llvm_profile_write(const ExportJob *job, FILE *out, GError **error);
bool llvm_ranges_write(const ExportJob *job, FILE *out, GError **error);
