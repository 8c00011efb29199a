// Pseudo probes: the marks that clang's -fpseudo-probe-for-profiling leaves on blocks and calls.
// A table never changes once read, so any thread may use it.
#pragma once

#include "decode/binary/binary.h"
#include "decode/bytes.h"
#include "decode/sorted.h"

typedef struct {
    uint64_t guid;
    uint64_t checksum; // of the control-flow graph
    const char *name;  // the linker's, interned. Without a descriptor it is the GUID in hex.
    bool has_descriptor;
} ProbeFunction;

typedef struct Probe Probe;
typedef struct ProbeNode ProbeNode;

// One copy of a function's body: a function's own, or an inlined one.
struct ProbeNode {
    const ProbeFunction *function;
    const ProbeNode *parent; // what it is inlined into, or NULL
    uint32_t call_index;     // of the inlined call's probe in the parent
    GPtrArray *probes;       // const Probe *
};

typedef enum {
    PROBE_BLOCK,
    PROBE_INDIRECT_CALL,
    PROBE_DIRECT_CALL,
} ProbeKind;

#define ENTRY_PROBE_INDEX 1

struct Probe {
    uint64_t address;
    const ProbeNode *node;
    uint32_t index, discriminator;
    ProbeKind kind;
};
ASSERT_SORTED_BY(Probe, address);

typedef struct {
    GArray *probes;        // Probe, by address, and then as in the file
    GPtrArray *nodes;      // ProbeNode *
    GHashTable *functions; // ProbeFunction by GUID
    uint64_t unplaced;     // probes left out because no symbol tells where their function lies
} ProbeTable;

bool probe_table_exists(Binary *binary);

// The table is empty for a binary without probes. Fails if a section is damaged.
ProbeTable *probe_table_read(Binary *binary, GError **error);
// Like probe_table_read(), from the contents of .pseudo_probe_desc and .pseudo_probe, and the symbols by
// address.
ProbeTable *probe_table_parse(Bytes descriptors, Bytes probes, const Symbol *symbols, size_t symbol_count,
                              GError **error);
void probe_table_free(ProbeTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeTable, probe_table_free)

// The probes from `first` to `last`, both included.
const Probe *probe_table_between(const ProbeTable *table, uint64_t first, uint64_t last, size_t *count);

// "block", "indirect-call" or "direct-call".
const char *probe_kind_name(ProbeKind kind);
