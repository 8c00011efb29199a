#include "decode/address_index.h"

// The addresses from `lowest` on are cut into buckets of equal width, about as many as there are rows.
struct AddressIndex {
    const char *rows;
    size_t row_size;
    uint64_t lowest;
    unsigned width_bits;
    size_t bucket_count;
    uint32_t last_before[]; // for each bucket and one more: the last row that starts before it, or row 0
};

static const uint64_t *row_at(const AddressIndex *index, size_t row)
{
    return (const uint64_t *)(index->rows + row * index->row_size);
}

static size_t bucket_of(const AddressIndex *index, uint64_t address)
{
    return (address - index->lowest) >> index->width_bits;
}

AddressIndex *address_index_new(const GArray *rows)
{
    AddressIndex shape = {.rows = rows->data, .row_size = g_array_get_element_size((GArray *)rows)};
    if (rows->len > 0) {
        uint64_t highest = *row_at(&shape, rows->len - 1);
        shape.lowest = *row_at(&shape, 0);
        while (bucket_of(&shape, highest) > rows->len)
            shape.width_bits++;
        shape.bucket_count = bucket_of(&shape, highest) + 1;
    }

    AddressIndex *index = g_malloc(sizeof shape + (shape.bucket_count + 1) * sizeof(uint32_t));
    *index = shape;
    uint32_t row = 0;
    for (size_t bucket = 0; bucket <= index->bucket_count; bucket++) {
        while (row + 1 < rows->len && bucket_of(index, *row_at(index, row + 1)) < bucket)
            row++;
        index->last_before[bucket] = row;
    }
    return index;
}

const void *address_index_find(const AddressIndex *index, uint64_t address)
{
    if (index->bucket_count == 0 || address < index->lowest)
        return NULL;

    // The search is still a binary one, since the kernel's functions crowd into a few buckets.
    size_t bucket = MIN(bucket_of(index, address), index->bucket_count - 1);
    size_t row = index->last_before[bucket];
    for (size_t count = index->last_before[bucket + 1] - row + 1; count > 1; count -= count / 2)
        row = *row_at(index, row + count / 2) <= address ? row + count / 2 : row;

    const uint64_t *bounds = row_at(index, row);
    return address < bounds[1] ? bounds : NULL;
}
