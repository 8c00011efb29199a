#include "decode/image/mapping.h"

#include "decode/binary/binary_private.h"
#include "decode/sorted.h"

#define KERNEL_HALF (UINT64_C(1) << 63)
#define MISSING_MODULE_SIZE (UINT64_C(64) << 20)

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

// Old versions of perf map the kernel from address 0 on, or from the distance by which it was moved at boot.
// Those that may not learn its address start at 0 too.
static void keep_out_of_user_space(Mapping *mapping, const TaskChange *change)
{
    if (!change->size)
        mapping->end = UINT64_MAX;
    mapping->start = change->file_offset ? change->file_offset : KERNEL_HALF;
}

Mapping mapping_of_change(const TaskChange *change, Binary *binary)
{
    Mapping mapping = {
        .start = change->start,
        .end = saturated_sum(change->start, change->size),
        .origin = change->start,
        .binary = binary,
        .pid = change->pid,
    };
    BinaryKind kind = binary->info.kind;
    if (change->is_whole_module) {
        mapping.kind = MAPPING_OF_MODULE;
    } else if (kind == BINARY_FILE) {
        mapping.origin -= change->file_offset;
    } else if (kind != BINARY_VDSO) { // whose recorded offset is an address in old kernels
        mapping.kind = MAPPING_IN_PLACE;
        mapping.origin = 0;
        bool spans_both_halves = change->start < KERNEL_HALF && change->file_offset >= KERNEL_HALF;
        if (kind == BINARY_KERNEL && (!change->start || spans_both_halves))
            keep_out_of_user_space(&mapping, change);
    }
    return mapping;
}

uint64_t mapping_end(const Mapping *mapping)
{
    if (mapping->kind != MAPPING_OF_MODULE)
        return mapping->end;
    const ElfFile *file = binary_file(mapping->binary);
    return saturated_sum(mapping->start, file ? file->end - file->base : MISSING_MODULE_SIZE);
}

bool mapping_is_same_code(const Mapping *a, const Mapping *b)
{
    return a->binary == b->binary && a->kind == b->kind && a->origin == b->origin;
}

bool mapping_may_have_code(const Mapping *mapping, uint64_t start, uint64_t end)
{
    const ElfFile *file = mapping->kind == MAPPING_OF_FILE ? binary_file(mapping->binary) : NULL;
    if (!file)
        return true;
    const Segment *last = sorted_floor(file->code, end - 1 - mapping->origin);
    return last && last->offset + last->size > start - mapping->origin;
}

// Each executable segment rules the file's offsets up to the next one, and the first also those before it.
// Others do not count: they may share a page of the file with code, but not its addresses.
static void narrow_to_segment(Region *region, const GArray *code, uint64_t address)
{
    uint64_t offset = address - region->bias;
    const Segment *first = (const Segment *)code->data;
    const Segment *segment = sorted_floor(code, offset);
    segment = segment ? segment : first;
    if (segment != first)
        region->start = address - MIN(offset - segment->offset, address - region->start);
    if (segment + 1 < first + code->len)
        region->end = address + MIN(segment[1].offset - offset, region->end - address);
    region->bias += segment->offset - segment->address;
}

Region mapping_region(const Mapping *mapping, uint64_t address, uint64_t start, uint64_t end)
{
    Region region = {start, end, mapping->origin, mapping->binary->info.id};
    const ElfFile *file = binary_file(mapping->binary);
    if (file && mapping->kind == MAPPING_OF_FILE)
        narrow_to_segment(&region, file->code, address);
    else if (file && mapping->kind == MAPPING_OF_MODULE)
        region.bias -= file->base;
    else
        region.bias += mapping->binary->bias;
    return region;
}
