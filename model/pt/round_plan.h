// Shares very many threads out among the indexer's rounds. A thread takes memory from its first flow to its
// last, and each round must warm the decoders up again. So a round takes as many threads as it can, provided
// that few of them live at one time.
#pragma once

#include "model/session/schedule.h"

// Splits `threads` (uint32_t) into rounds in which at most `most_alive` live at once. Returns a GArray of
// threads for each round. The caller frees the result.
GPtrArray *round_plan_by_lifetime(const Schedule *schedule, const GArray *threads, size_t most_alive);

// The same for rounds that keep every thread to their end: each takes the next `most` threads.
GPtrArray *round_plan_in_order(const GArray *threads, size_t most);
