// A target's counts by instruction, without contexts: what BOLT's and gcc's profiles and coverage are made
// of. Addresses are the ELF's own.
#pragma once

#include "model/profile/context_groups.h"

typedef struct {
    Target *target;
    GArray *ranges; // CountedRange: disjoint and by address
    // Counter, by `from` and `to`: the taken branches. An end in another binary is OUTSIDE_ADDRESS, and so is
    // a source in the PLT.
    GArray *branches;
    GHashTable *sums; // private: the branches summed by address
} FlatCounts;

// The counts must outlive the result, and must not be empty.
FlatCounts *flat_counts_new(const TargetCounts *counts);
void flat_counts_free(FlatCounts *flat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlatCounts, flat_counts_free)

// How often the instruction at `address` ran.
uint64_t flat_counts_runs(const FlatCounts *flat, uint64_t address);
// How often it branched. With LBR this can exceed its runs.
uint64_t flat_counts_taken(const FlatCounts *flat, uint64_t address);
// How often control came to it by a return, or from another binary.
uint64_t flat_counts_returns(const FlatCounts *flat, uint64_t address);
// How often the function with this entry was called or jumped to. A loop back to its entry does not count.
uint64_t flat_counts_calls(const FlatCounts *flat, uint64_t entry);
