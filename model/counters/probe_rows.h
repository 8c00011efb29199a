// The counts of a target's pseudo probes, as a list. Its compiler profile is made of the same counts.
#pragma once

#include "decode/binary/probes.h"
#include "model/session/session.h"
#include "model/work/progress.h"

typedef struct {
    const char *target;   // --target, or NULL
    const char *function; // its name or symbol; NULL for all that ran
    bool by_context;
} ProbeQuery;

// The sum over all copies of one probe, inlined copies included.
typedef struct {
    char *context;                 // as a context profile names it; NULL unless by context
    const char *function, *symbol; // interned
    uint32_t index, discriminator;
    ProbeKind kind;
    uint64_t count;
    bool is_covered; // otherwise no sample or trace tells how often it ran
} ProbeRow;

// The rows (ProbeRow), by function, context, index and discriminator; never empty. The caller frees the
// array. Adds what was lost to `notes`.
GArray *probe_rows_collect(Session *session, const Selection *selection, const ProbeQuery *query,
                           Notes *notes, Progress *progress, GError **error);
