// Gathers what traced threads leave in the shared segment. Each round writes their messages to the file, and
// turns their finished chunks into jobs, which packers take and hand back in order.
// One thread at a time may use it, except for collector_pack().
#pragma once

#include "record/software/collector_state.h"

// Fill in the first group of fields, and zero the rest.
void collector_init(Collector *collector, uint64_t size_limit);
void collector_clear(Collector *collector);

// `buffer` is as for collector_pack().
void collector_run_round(Collector *collector, uint8_t *buffer);

// NULL if there is none.
PackJob *collector_take_job(Collector *collector);
// `buffer` has PIECE_CAPACITY bytes, and holds the packets until the job is handed back.
void collector_pack(const Collector *collector, PackJob *job, uint8_t *buffer);
// Writes and frees the job. Jobs must come back in the order in which they were taken.
void collector_hand_back(Collector *collector, PackJob *job);
