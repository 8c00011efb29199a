// What the Counters view starts from: which binary to count, and that binary's functions by weight.
#pragma once

#include "model/counters/binary_counts.h"

// The binaries (const BinaryInfo *) whose code was found, so that they can be counted. Main executables and
// those given with --binary come first. The caller frees the array.
GPtrArray *countable_binaries(const Image *image);

// The binary to count by default: the target of a compiler profile if that is clear, and otherwise the first
// countable binary. NULL if there is neither.
Binary *countable_binaries_default(Session *session, const Selection *selection);

typedef struct {
    GArray *functions;      // CountedFunction: those that ran, heaviest first, and then the others by address
    size_t ran;             // how many of them ran
    uint64_t instructions;  // their sum
    Coverage idle_coverage; // what the 0 of the other functions means
} FunctionList;

// `counts` must be those of `binary`.
FunctionList *function_list_new(BinaryCounts *counts, const Image *image, Binary *binary);
FunctionList *function_list_new_empty(void);
void function_list_free(FunctionList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionList, function_list_free)

// The counts leave out the instructions of stubs.
static inline bool function_is_counted(const Function *function)
{
    return function->role != FUNCTION_STUB && function->role != FUNCTION_LAZY_STUB;
}
