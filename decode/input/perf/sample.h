// The layout of perf's sample records.
#pragma once

#include "decode/input/perf/attr.h"

// A sample's fields, with the long ones left in place.
typedef struct {
    PerfOrigin origin;
    uint64_t ip, period;
    Bytes counts; // of the event or its group: for each, a value and what `read_format` adds
    Bytes callchain, branches, trace;
} PerfSample;

// False if the body is too short for the event's layout.
bool perf_sample_split(const PerfAttr *attr, Bytes body, PerfSample *fields);

// As stored: the entries that perf_sample_expand() leaves out are included.
size_t perf_sample_branch_count(const PerfSample *fields);

// The user part of a call chain, which newer kernels can write in a later record.
typedef struct {
    uint64_t cookie;
    Bytes callchain;
} DeferredChain;

// Fills `sample` from the fields. `deferred_chains` has a DeferredChain for each cookie.
void perf_sample_expand(const PerfSample *fields, GHashTable *deferred_chains, Sample *sample);
