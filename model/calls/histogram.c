#include "model/calls/histogram.h"

#include <glib.h>
#include <math.h>
#include <string.h>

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

// The index of the bucket, which is added if it is new.
static __attribute__((noinline)) uint32_t find_bucket(Histogram *histogram, uint64_t floor)
{
    const Bucket *buckets = histogram->buckets;
    if (histogram->bucket_count == 0 || floor <= buckets[0].floor) {
        if (histogram->bucket_count == 0 || floor < buckets[0].floor)
            insert_bucket(histogram, 0, floor);
        return 0;
    }

    // A conditional move, since a branch would often be mispredicted.
    uint32_t index = 0;
    for (uint32_t count = histogram->bucket_count; count > 1; count -= count / 2)
        index = buckets[index + count / 2].floor <= floor ? index + count / 2 : index;
    if (buckets[index].floor != floor)
        insert_bucket(histogram, ++index, floor);
    return index;
}

void histogram_add(Histogram *histogram, uint64_t value)
{
    // Most calls take less than one tick of the clock.
    if (value == 0 && histogram->count > 0 && histogram->buckets[0].floor == 0) {
        histogram->buckets[0].count++;
        histogram->count++;
        return;
    }

    uint32_t index = find_bucket(histogram, floor_of(value));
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
