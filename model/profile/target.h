// The binary that a compiler profile describes, with its tables as llvm-profgen would see them.
// Addresses are the ELF's own. One thread at a time may use a target; its scope and code serve any.
#pragma once

#include "decode/binary/probes.h"
#include "model/profile/sites.h"
#include "unwind/lbr/scope.h"

// A part of a function that the debug info describes.
typedef struct FunctionRange {
    uint64_t start, end;
    const char *function; // interned; all parts of a function have the same
    const char *callee;   // the name that a branch to `start` calls; NULL if that is no entry
    const struct FunctionRange *first_part, *next_part; // by address
} FunctionRange;

// Where an instruction comes from.
typedef struct {
    uint32_t depth;       // 0 without debug info
    uint32_t duplication; // how many copies of its line one run stands for
    Site sites[];         // outermost first, with discriminators as the compiler wrote them
} Origin;

typedef struct {
    Binary *binary;
    BinaryId id;
    Scope *scope;
    CodeMap *code;
    bool by_probe; // otherwise by line
    ProbeTable *probes;

    bool has_flow_discriminators;
    bool has_debug_functions; // valid with `functions`
    GArray *functions;        // FunctionRange; NULL until first use
    GHashTable *origins;      // by Op
} Target;

// The binary must have been found.
Target *target_new(const Image *image, Binary *binary, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

// For counts that give no profile: sets an error that says what the code lacks, and returns false.
bool target_fail_undescribed(const Target *target, GError **error);

// The instruction at a place, or NULL if that lies outside.
const CodeInstruction *target_op(const Target *target, Place place);

// Each gives NULL if there is none.
const FunctionRange *target_function(Target *target, uint64_t address);
const char *target_callee(Target *target, uint64_t address);

typedef enum {
    PROBE_USABLE,
    PROBE_NO_DESCRIPTOR, // for its function, or one that it is inlined into
    PROBE_NO_DEBUG_INFO, // the debug info lacks its function, or has another in its place
    PROBE_FAULT_COUNT,
} ProbeFault;

// Whether a profile can hold the probe.
ProbeFault target_judge_probe(Target *target, const Probe *probe);
// The first usable probe of a call at this address, or NULL.
const Probe *target_call_probe(Target *target, uint64_t address);

const Origin *target_origin(Target *target, const CodeInstruction *insn);

// Without the duplication factor and copy id that a discriminator may also hold.
LineLocation target_base_location(const Target *target, LineLocation location);
