// A seam is a point in a binary's code at which some mapping of it begins or ends, or is covered by another.
// Between two seams, code lies in memory as it lies in the binary. Across one, only the process's memory map
// tells where a direct branch leads.
#pragma once

#include "decode/image/mapping.h"
#include "decode/range_map.h"

// Notes the seams that a new mapping makes, in its own binary and in those that it covers. `mapped` has the
// process's earlier mappings, and the result has this one too. This opens no file.
RangeMap *seams_add_mapping(RangePool *pool, RangeMap *mapped, const Mapping *mapping);

typedef struct {
    uint64_t start, end;
} Stretch;

// The addresses between the seams around `address`. For nearly all binaries, that is all addresses.
// Any thread may call this, once all mappings are added.
Stretch seams_around(Binary *binary, uint64_t address);
