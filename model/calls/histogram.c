#include "model/calls/histogram.h"

#include "decode/sorted.h"

#include <math.h>

#define EXACT_BITS 7 // a bucket's values agree in this many leading bits

static uint64_t floor_of(uint64_t value)
{
    unsigned bits = g_bit_storage(value);
    return bits <= EXACT_BITS ? value : value >> (bits - EXACT_BITS) << (bits - EXACT_BITS);
}

static void insert_bucket(Histogram *histogram, uint32_t index, uint64_t floor)
{
    if (histogram->bucket_count == histogram->capacity) {
        histogram->capacity = 2 * histogram->capacity + 2;
        histogram->buckets = g_renew(Bucket, histogram->buckets, histogram->capacity);
    }

    Bucket *bucket = &histogram->buckets[index];
    memmove(bucket + 1, bucket, (histogram->bucket_count++ - index) * sizeof *bucket);
    *bucket = (Bucket){.floor = floor};
}

typedef struct {
    const Bucket *buckets;
    uint64_t floor;
} BucketQuery;

static bool is_lower_bucket(const void *data, size_t index)
{
    const BucketQuery *query = data;
    return query->buckets[index].floor < query->floor;
}

// The index of the bucket, which is added if it is new.
static uint32_t find_bucket(Histogram *histogram, uint64_t floor)
{
    // Most calls take the same time as the call before, or less than one tick of the clock.
    if (histogram->count > 0 && histogram->buckets[histogram->recent].floor == floor)
        return histogram->recent;
    if (histogram->count > 0 && histogram->buckets[0].floor == floor)
        return 0;

    BucketQuery query = {.buckets = histogram->buckets, .floor = floor};
    uint32_t index = (uint32_t)sorted_lower_bound(histogram->bucket_count, is_lower_bucket, &query);
    if (index == histogram->bucket_count || histogram->buckets[index].floor != floor)
        insert_bucket(histogram, index, floor);
    return index;
}

void histogram_add(Histogram *histogram, uint64_t value)
{
    uint32_t index = find_bucket(histogram, floor_of(value));
    histogram->recent = index;

    histogram->buckets[index].count++;
    histogram->buckets[index].sum += value;
    histogram->count++;
    histogram->sum += value;
    histogram->most = MAX(histogram->most, value);
}

void histogram_clear(Histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (Histogram){0};
}

uint64_t histogram_quantile(const Histogram *histogram, unsigned percent)
{
    uint64_t below = histogram->count * percent / 100;
    if (below + 1 == histogram->count)
        return histogram->most;

    for (uint32_t i = 0; i < histogram->bucket_count; i++) {
        if (below < histogram->buckets[i].count)
            return bucket_value(&histogram->buckets[i]);
        below -= histogram->buckets[i].count;
    }
    return 0;
}

static double distance_on(const Scale *scale, uint64_t value)
{
    return log((double)(MAX(value, scale->least) + scale->resolution) /
               (double)(scale->least + scale->resolution));
}

unsigned scale_column(const Scale *scale, uint64_t value)
{
    if (value >= scale->most)
        return scale->columns - 1;
    return MIN((unsigned)(distance_on(scale, value) / distance_on(scale, MAX(scale->most, scale->least + 1)) *
                          scale->columns),
               scale->columns - 1);
}

uint64_t scale_value(const Scale *scale, unsigned column)
{
    double factor = exp(distance_on(scale, scale->most) * column / scale->columns);
    return scale->least + (uint64_t)round((double)(scale->least + scale->resolution) * (factor - 1));
}

double *histogram_heights(const Histogram *histogram, const Scale *scale)
{
    double *heights = g_new0(double, scale->columns), tallest = 1;
    for (uint32_t i = 0; i < histogram->bucket_count; i++) {
        double *height = &heights[scale_column(scale, bucket_value(&histogram->buckets[i]))];
        *height += (double)histogram->buckets[i].count;
        tallest = MAX(tallest, *height);
    }

    for (unsigned i = 0; i < scale->columns; i++)
        heights[i] = log1p(heights[i]) / log1p(tallest);
    return heights;
}
