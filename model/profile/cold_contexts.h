// The rule of --merge-cold, which is llvm-profgen's. A context whose total is below the hot threshold is
// cold. Its counts are added to the one-frame context of its function, so that the profile stays small and
// loses no count. Each context is judged alone: the callees of a cold context may be hot.
//
// The threshold is known only when everything is counted. So that cold contexts never get a body,
// the builders make two passes over the packed counts. The first sums each function over its contexts, which
// gives the threshold. The second keeps the hot contexts, and sums the cold ones by function again.
#pragma once

#include "model/profile/profile.h"

// The lowest count among the hottest lines that make up 99% of all counts. `by_function` has one body per
// function, summed over its contexts.
uint64_t cold_contexts_threshold(const Profile *by_function);
