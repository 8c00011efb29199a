// Finds the row that contains an address, as sorted_containing() does, in about one step. A large library has
// 100,000 functions, and each step of a binary search among them misses the CPU's caches.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct AddressIndex AddressIndex;

// The rows are sorted and disjoint, and begin with a start and an end. They must outlive the index,
// unchanged. Free the index with g_free().
AddressIndex *address_index_new(const GArray *rows);

// The row that contains `address`, or NULL.
const void *address_index_find(const AddressIndex *index, uint64_t address);
