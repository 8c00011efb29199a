// Writes a profile in LLVM's text format.
#pragma once

#include "model/profile/profile.h"

#include <stdio.h>

// Whether profile_write() would write nothing.
bool profile_is_empty(const Profile *profile);

// Returns the number of bytes written.
uint64_t profile_write(const Profile *profile, FILE *out);
