// Counters for very many contexts, in little memory. Nearly all contexts of a recursive program are cold:
// they ran once or twice, along one of a few paths. So each context's counts are packed into a list of a few
// bytes, and contexts with equal lists share one. They are read back one context at a time.
//
// One thread at a time may use a store, even to read it.
#pragma once

#include "unwind/counters.h"

typedef struct CounterStore CounterStore;

CounterStore *counter_store_new(void);
void counter_store_free(CounterStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CounterStore, counter_store_free)

// Sums wrap around, so a count may be negated to take it away. A context's counter that comes to 0 is
// dropped.
void counter_store_add(CounterStore *store, ContextId context, Place from, Place to, uint64_t count);

// Each pair of places with its sum over all contexts, under the root.
const Counters *counter_store_totals(const CounterStore *store);

// The contexts from this one on have no counters.
ContextId counter_store_end(const CounterStore *store);

// The counters of one context, in no particular order. They are valid until the store is next used.
const Counter *counter_store_read(CounterStore *store, ContextId context, size_t *count);

// Where a thread's ranges and branches go when they become many. Both are NULL until then.
typedef struct {
    CounterStore *ranges, *branches;
} StoredCounts;

// If the counters have become many, this moves them to the stores, and leaves them empty.
void stored_counts_relieve(StoredCounts *stored, Counters *ranges, Counters *branches);
void stored_counts_clear(StoredCounts *stored);
