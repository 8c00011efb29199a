// Branch entries as `perf script` prints them: 0xFROM/0xTO/P/-/-/CYCLES, perhaps with a file after each
// address.
#pragma once

#include "decode/input/storage.h"

// Far quicker than reading them.
size_t branches_count(Bytes text);

// A malformed entry ends the list.
void branches_read(Bytes text, Sample *sample);
