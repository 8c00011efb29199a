#include "decode/image/seams.h"

#include "decode/binary/binary.h"
#include "decode/binary/binary_state.h"

static bool may_have_seams(const Mapping *mapping)
{
    return mapping->kind == MAPPING_OF_FILE || mapping->binary->saved_code;
}

static void add_edge(const Mapping *mapping, uint64_t address)
{
    uint64_t offset = address - mapping->origin;
    if (may_have_seams(mapping))
        g_array_append_val(mapping->binary->mapping_edges, offset);
}

static void add_edge_in_covered(const RangeMap *mapped, const Mapping *mapping, uint64_t address)
{
    MappedRange range = range_map_find(mapped, address);
    if (range.value && range.start < address && !mapping_is_same_code(range.value, mapping))
        add_edge(range.value, address);
}

RangeMap *seams_add_mapping(RangePool *pool, RangeMap *mapped, const Mapping *mapping)
{
    add_edge(mapping, mapping->start);
    add_edge(mapping, mapping->end);
    add_edge_in_covered(mapped, mapping, mapping->start);
    add_edge_in_covered(mapped, mapping, mapping->end);
    return range_map_put(pool, mapped, mapping->start, mapping->end, mapping);
}

// A loader maps each segment whole, so its edges lie outside the code.
static bool find_seam(Binary *binary, uint64_t offset, uint64_t *address)
{
    *address = offset;
    if (binary->saved_code)
        return true;

    const Segment *segment = binary_file(binary) ? sorted_floor(binary->code, offset) : NULL;
    return segment && offset != segment->offset && binary_address_of_offset(binary, offset, address);
}

static const GArray *seams_of(Binary *binary)
{
    if (g_once_init_enter(&binary->has_seams)) {
        binary->seams = g_array_new(false, false, sizeof(uint64_t));
        for (guint i = 0; i < binary->mapping_edges->len; i++) {
            uint64_t address;
            if (find_seam(binary, g_array_index(binary->mapping_edges, uint64_t, i), &address))
                g_array_append_val(binary->seams, address);
        }
        sorted_order(binary->seams);
        g_once_init_leave(&binary->has_seams, 1);
    }
    return binary->seams;
}

Stretch seams_around(Binary *binary, uint64_t address)
{
    const GArray *seams = seams_of(binary);
    const uint64_t *before = sorted_floor(seams, address);
    guint next = before ? (guint)(before - (const uint64_t *)seams->data) + 1 : 0;
    return (Stretch){
        .start = before ? *before : 0,
        .end = next < seams->len ? g_array_index(seams, uint64_t, next) : UINT64_MAX,
    };
}
