// The formats for LLVM: its text sample profile, and the range and branch counts that llvm-profgen reads.
#pragma once

#include "model/export/export.h"

bool llvm_profile_write(const ExportJob *job, FILE *out, GError **error);
bool llvm_ranges_write(const ExportJob *job, FILE *out, GError **error);
