// Reads branch entries as `perf script` prints them: 0xFROM/0xTO/P/-/-/CYCLES, perhaps with a file in
// brackets after each address.
#pragma once

#include "decode/input/storage.h"

// Counts the entries, far quicker than reading them.
size_t branches_count(Bytes text);

// Appends the entries to the sample. A malformed entry ends the list.
void branches_read(Bytes text, Sample *sample);
