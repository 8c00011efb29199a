// Builds the flat profile by line that gcc's -fauto-profile expects. It differs from LLVM's in three ways:
// - A line has one count, whatever its discriminators, since gcc 12 keeps only a line's last record.
// - A function's clones and split parts are added to it, since gcc keeps only the last function of a name.
// - Only calls through pointers list their targets, which gcc uses to promote them to direct calls.
#pragma once

#include "model/profile/flat_counts.h"
#include "model/profile/profile.h"

// Adds what was lost to `notes`. The bodies' totals are not set, since gcc's format has none.
Profile *for_gcc_profile(const FlatCounts *flat, Notes *notes);
