// A histogram with logarithmic buckets, each at most 1/64 as wide as its values are large. Only buckets in
// use take memory. Start with all zeros.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_ERROR "1.6%"

typedef struct {
    uint64_t floor; // the least value that belongs in the bucket
    uint64_t count, sum;
} Bucket;

typedef struct {
    Bucket *buckets; // by floor
    uint32_t bucket_count, capacity;
    uint64_t count, sum, most;
} Histogram;

void histogram_add(Histogram *histogram, uint64_t value);
void histogram_clear(Histogram *histogram);

// The mean, which is exact while a bucket contains one value.
static inline uint64_t bucket_value(const Bucket *bucket)
{
    return bucket->sum / bucket->count;
}

// The least value that more than `percent` (below 100) of the values do not exceed, so that p99 is one of the
// largest hundredth. The result is within HISTOGRAM_ERROR, and 0 if there are no values.
uint64_t histogram_quantile(const Histogram *histogram, unsigned percent);

// A logarithmic scale for drawing histograms, cut into columns.
typedef struct {
    uint64_t least, most;
    uint64_t resolution; // not 0: smaller differences mean nothing, and get little room
    unsigned columns;
} Scale;

unsigned scale_column(const Scale *scale, uint64_t value);
// The value at a column's left edge.
uint64_t scale_value(const Scale *scale, unsigned column);

// Each column's height, from 0 to 1. Heights are logarithmic too, so that one value in a million shows. The
// caller frees the array.
double *histogram_heights(const Histogram *histogram, const Scale *scale);
