// How often each instruction and pseudo probe of one binary ran, by context. These are the counts that a
// compiler profile of the same selection is made of, so contexts hold only the binary's own frames, and code
// that is called from elsewhere starts a new root. One thread at a time may use them.
#pragma once

#include "decode/binary/probes.h"
#include "decode/x86/instruction.h"
#include "model/session/session.h"
#include "model/stacks/frames.h"
#include "model/work/progress.h"

#define ALL_CONTEXTS UINT32_MAX

typedef struct BinaryCounts BinaryCounts;

// `function` is NO_PLACE, or the entry of the only function that will be asked about, which takes less
// memory. The binary needs neither probes nor debug info. What was lost is added to `notes`. Finding nothing
// is no error, but a source without ranges (plain call chains), or a binary that is missing or wrong, is. The
// session must outlive the counts.
BinaryCounts *binary_counts_collect(Session *session, const Selection *selection, Binary *binary,
                                    Place function, Notes *notes, Progress *progress, GError **error);
void binary_counts_free(BinaryCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinaryCounts, binary_counts_free)

// What a count of 0 means.
typedef enum {
    COVERAGE_EXACT,   // it ran 0 times
    COVERAGE_PARTIAL, // the trace has gaps or an address filter, in which it may have run
    COVERAGE_SAMPLED, // its function was sampled, but it was not
    COVERAGE_NONE,    // nothing is known: no sample or trace covers the function
} Coverage;

typedef struct {
    Place entry;
    const char *name;      // for people, not escaped
    uint64_t instructions; // that ran in it, or in its sampled ranges
} CountedFunction;

// CountedFunction: those that ran, heaviest first. It lives as long as the counts.
const GArray *binary_counts_functions(BinaryCounts *counts);

typedef struct {
    ContextId context;
    uint64_t count;
} ContextCount;

// ContextCount, highest first; the caller frees the array. They are the contexts in which the instruction at
// `place` ran, with how often; or for NO_PLACE those of the function, with its instructions.
GArray *binary_counts_contexts(BinaryCounts *counts, Place function, Place place);

// The stack (Frame, outermost first, inlined frames included) of the instruction at `place` in a context.
// The caller frees it. The frames' own `context` means nothing.
GArray *binary_counts_stack(BinaryCounts *counts, ContextId context, Place place);

// The --context pattern that selects that stack, by which an execution or sample that hit it can be found.
// The caller frees it.
char *binary_counts_pattern(BinaryCounts *counts, ContextId context, Place place);

typedef struct {
    Place place; // may lie in a stub or another binary; image_function_name() names it
    uint64_t count;
} TargetCount;

typedef struct {
    Place place; // debug_info_stack() gives its source, and binary_code() its bytes
    Instruction instruction;
    uint64_t count;
    // How often it branched. Samples hold one more branch than ranges each, so there it can exceed `count`.
    uint64_t taken;
    const TargetCount *targets; // highest first
    size_t target_count;
    const Probe *probes; // those at this address: each has the instruction's count
    size_t probe_count;
} InstructionCount;

typedef struct {
    Coverage coverage;
    ExecutionMode mode;
    GArray *instructions; // InstructionCount: all of the function's, split parts included, by address
    GArray *targets;      // holds what they point to
    uint64_t highest;     // of their counts
} FunctionCounts;

// `context` may be ALL_CONTEXTS. Never NULL. The result must not outlive the counts.
FunctionCounts *binary_counts_of_function(BinaryCounts *counts, Place entry, ContextId context);
void function_counts_free(FunctionCounts *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionCounts, function_counts_free)
