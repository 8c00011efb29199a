// Reads branch entries as `perf script` prints them: 0xFROM/0xTO/P/-/-/CYCLES/TYPE/SPECULATION. Each address
// may have a build id before it, or a file in brackets after it.
#pragma once

#include "decode/input/script/address.h"
#include "decode/input/storage.h"

// Whether an entry comes next.
bool branches_begin(Bytes text);

// Counts entries without build ids, far quicker than reading them.
size_t branches_count(Bytes text);

// Whether any entry has a build id.
bool branches_have_build_ids(Bytes text);

// Appends the taken branches to the sample, and gives the number of entries. A malformed one ends the list.
// The addresses are those that `visitor` gives, or as printed if it is NULL.
size_t branches_read(Bytes text, const AddressVisitor *visitor, Sample *sample);
