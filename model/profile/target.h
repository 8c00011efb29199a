// The target: the binary that a compiler profile describes, with its tables as llvm-profgen would see them.
// Addresses are the ELF's own. One thread at a time may use a target, but any thread may use its scope and
// code.
#pragma once

#include "decode/binary/probes.h"
#include "decode/sorted.h"
#include "model/profile/chain_counts.h"
#include "model/profile/sites.h"
#include "unwind/lbr/scope.h"

// One contiguous part of a function. Hot/cold splitting gives a function several.
typedef struct FunctionRange {
    uint64_t start, end;
    const char *function; // interned; all parts of a function have the same
    const char
        *callee; // the name that a branch to `start` calls; NULL if `start` is not the function's entry
    const struct FunctionRange *first_part, *next_part; // by address
} FunctionRange;

ASSERT_SORTED_BY(FunctionRange, start);

// Where in the source an instruction comes from: its line, and the calls at which that line was inlined.
typedef struct {
    uint32_t depth;       // 0 without debug info
    uint32_t duplication; // LLVM's duplication factor: how many runs of the source line one run stands for
    Site sites[];         // outermost first, with discriminators as the compiler wrote them
} Origin;

typedef struct {
    Binary *binary;
    BinaryId id;
    Scope *scope;
    CodeMap *code;
    bool by_probe; // otherwise by line
    ProbeTable *probes;

    // The counts, if they come from samples; NULL for PT. Samples are held to llvm-profgen's results, even
    // where those are wrong, and PT to the truth.
    const ChainCounts *sampled;
    GHashTable *sampled_functions; // set of interned names; NULL until first use

    bool has_flow_discriminators; // built with LLVM's flow-sensitive (FS) discriminators
    bool has_debug_functions;     // valid once `functions` is
    GArray *functions;            // FunctionRange, by address; NULL until first use
    GHashTable *origins;          // CodeInstruction * -> Origin *
} Target;

// The binary must have been found.
Target *target_new(const Image *image, Binary *binary, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

// For counts from which no profile results: sets an error that says what the code lacks, and returns false.
bool target_fail_undescribed(const Target *target, GError **error);

// The same for a format that needs source lines, whatever probes there are.
bool target_fail_without_lines(const Target *target, GError **error);

// The entry of the function that contains the address, by its symbol or unwind table; 0 if neither knows it.
uint64_t target_entry(const Target *target, uint64_t address);
// The ELF symbol of that function, or NULL.
const char *target_symbol(const Target *target, uint64_t address);

// The instruction that starts at a place, or NULL if the place lies outside the target's code.
const CodeInstruction *target_instruction(const Target *target, Place place);

// The function part that contains the address, or NULL.
const FunctionRange *target_function(Target *target, uint64_t address);
// The name of the function whose entry is at the address, or NULL.
const char *target_callee(Target *target, uint64_t address);

typedef enum {
    PROBE_USABLE,
    PROBE_NO_DESCRIPTOR, // for its function, or one that it is inlined into
    PROBE_NO_DEBUG_INFO, // only in samples: llvm-profgen would not find it through the debug info
    PROBE_FAULT_COUNT,
} ProbeFault;

// Whether a profile can contain the probe, or why not.
ProbeFault target_probe_fault(Target *target, const Probe *probe);
// The first usable probe of a call at this address, or NULL.
const Probe *target_call_probe(Target *target, uint64_t address);

// Never NULL. The origin lives as long as the target.
const Origin *target_origin(Target *target, const CodeInstruction *insn);

// Reduces the location's discriminator to its base: without the duplication factor and copy id that LLVM
// packs into the same number.
LineLocation target_base_location(const Target *target, LineLocation location);
