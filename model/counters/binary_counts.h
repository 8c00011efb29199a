// How often each instruction and pseudo probe of one binary ran, by context. These are the counts that a
// compiler profile of the same selection is made of. So contexts contain only the binary's own frames, and
// code that is called from another binary starts a new root. One thread at a time may use the counts.
#pragma once

#include "decode/binary/probes.h"
#include "decode/sorted.h"
#include "decode/x86/instruction.h"
#include "model/session/session.h"
#include "model/stacks/frames.h"
#include "model/work/progress.h"

#define ALL_CONTEXTS UINT32_MAX

typedef struct BinaryCounts BinaryCounts;

// `function` is NO_PLACE, or the entry of the only function that will be asked about, which takes less
// memory. The binary needs neither probes nor debug info. Adds what was lost to `notes`. Empty counts are no
// error. A source without ranges (plain call chains) is, and so is a binary that is missing or wrong. The
// session must outlive the counts.
BinaryCounts *binary_counts_collect(Session *session, const Selection *selection, Binary *binary,
                                    Place function, Notes *notes, Progress *progress, GError **error);
void binary_counts_free(BinaryCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinaryCounts, binary_counts_free)

// What an instruction's count of 0 means.
typedef enum {
    COVERAGE_EXACT,   // the instruction never ran
    COVERAGE_PARTIAL, // it may have run in a gap of the trace, or outside an address filter
    COVERAGE_SAMPLED, // its function was sampled, but the instruction is in no sample
    COVERAGE_NONE,    // nothing is known: no sample or trace covers the function
} Coverage;

// The coverage of a function that has some count above 0 (`ran`), or that has none.
Coverage binary_counts_coverage(const BinaryCounts *counts, bool ran);

typedef struct {
    Place entry;
    const char *name;      // for people, not escaped
    uint64_t instructions; // executed in the function, or in its sampled ranges
} CountedFunction;

// The functions that ran (CountedFunction), heaviest first. The array lives as long as the counts.
const GArray *binary_counts_functions(BinaryCounts *counts);

typedef struct {
    ContextId context;
    uint64_t count;
} ContextCount;

// The contexts (ContextCount, highest first) in which the instruction at `place` ran, with how often. For
// NO_PLACE, the contexts of `function`, with the instructions that it executed. The caller frees the array.
GArray *binary_counts_contexts(BinaryCounts *counts, Place function, Place place);

// The stack (Frame, outermost first, inlined frames included) of the instruction at `place` in a context.
// The caller frees it. The frames' own `context` means nothing.
GArray *binary_counts_stack(BinaryCounts *counts, ContextId context, Place place);

// The --context pattern that selects that stack, by which occurrence_find() finds it in the trace. The caller
// frees the text.
char *binary_counts_pattern(BinaryCounts *counts, ContextId context, Place place);

typedef struct {
    Place place; // may lie in a stub or another binary; image_function_name() names it
    uint64_t count;
} BranchTargetCount;

typedef struct {
    Place place; // debug_info_stack() gives its source, and binary_code() its bytes
    Instruction instruction;
    uint64_t count;
    // How often it branched. A sample has one more branch than it has ranges, so with LBR this can exceed
    // `count`.
    uint64_t taken;
    const BranchTargetCount *targets; // highest first
    size_t target_count;
    const Probe *probes; // the probes at this address, each of which has the instruction's count
    size_t probe_count;
} InstructionCount;
ASSERT_SORTED_BY(InstructionCount, place);

typedef struct {
    Coverage coverage;
    ExecutionMode mode;
    GArray *instructions; // InstructionCount: all of the function's, split parts included, by address
    GArray *targets;      // BranchTargetCount: the storage that the instructions point into
    uint64_t highest;     // of the instructions' counts
} FunctionCounts;

// `context` may be ALL_CONTEXTS. Never NULL. The result must not outlive the counts.
FunctionCounts *binary_counts_of_function(BinaryCounts *counts, Place entry, ContextId context);
void function_counts_free(FunctionCounts *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionCounts, function_counts_free)
