#include "decode/image/mapping.h"

#include "decode/binary/binary_state.h"
#include "decode/sorted.h"

// A guess at the size of a bundle's module whose file is missing.
#define MISSING_MODULE_SIZE (UINT64_C(64) << 20)

#define HUGE_PAGE_SIZE (UINT64_C(2) << 20)

Mapping mapping_of_change(const TaskChange *change, Binary *binary)
{
    MappedBounds bounds = mapped_bounds(change);
    Mapping mapping = {
        .start = bounds.start,
        .end = bounds.end,
        .origin = change->start,
        .binary = binary,
        .pid = change->pid,
        .is_huge = binary->is_generated && strstr(change->name, "huge"),
    };

    BinaryKind kind = binary->info.kind;
    if (change->is_whole_module) {
        mapping.kind = MAPPING_OF_MODULE;
    } else if (change->is_by_build_id) {
        mapping.kind = MAPPING_IN_PLACE;
    } else if (kind == BINARY_FILE) {
        mapping.origin -= change->file_offset;
    } else if (kind != BINARY_VDSO) { // the vdso's offset is not used: old kernels record an address there
        mapping.kind = MAPPING_IN_PLACE;
        mapping.origin = 0;
    }

    if (change->saved_code)
        mapping.revision = saved_code_add(binary->saved_code, change->start, change->saved_code, change->size,
                                          change->saved_overhang);
    return mapping;
}

uint64_t mapping_end(const Mapping *mapping)
{
    if (mapping->kind != MAPPING_OF_MODULE)
        return mapping->end;

    const ElfFile *file = binary_file(mapping->binary);
    uint64_t size = file ? file->end - file->base : MISSING_MODULE_SIZE;
    return mapping->start + MIN(size, UINT64_MAX - mapping->start);
}

bool mapping_is_same_code(const Mapping *a, const Mapping *b)
{
    return a->binary == b->binary && a->kind == b->kind && a->origin == b->origin &&
           a->revision == b->revision;
}

bool mapping_may_have_code(const Mapping *mapping, uint64_t start, uint64_t end)
{
    const ElfFile *file = mapping->kind == MAPPING_OF_FILE ? binary_file(mapping->binary) : NULL;
    if (!file)
        return true;

    const Segment *last = sorted_floor(file->code, end - 1 - mapping->origin);
    return last && last->offset + last->size > start - mapping->origin;
}

// A library can be unloaded, and a JIT can then get its addresses. A main executable cannot.
bool mapping_is_copy_of(const Mapping *anonymous, const Mapping *file)
{
    if (!anonymous->binary->is_generated || anonymous->binary->perf_map || anonymous->binary->saved_code ||
        file->kind != MAPPING_OF_FILE || file->binary->info.kind != BINARY_FILE)
        return false;

    bool is_aligned = (anonymous->start | anonymous->end) % HUGE_PAGE_SIZE == 0;
    bool is_within = anonymous->end <= file->end;
    if (anonymous->start < file->end)
        return anonymous->is_huge || file->binary->info.is_main || (is_aligned && is_within);

    // Of a process that ran before the recording, perf sees only what is left of the file's mapping.
    return (anonymous->is_huge || is_aligned) && binary_file(file->binary) &&
           mapping_may_have_code(file, anonymous->start, anonymous->start + 1);
}

// Each executable segment gives the bias for the file's offsets up to the next one, and the first also for
// those before it. Other segments are ignored: they may share a file page with code, but not its addresses.
static void narrow_to_segment(Region *region, const GArray *code, uint64_t address)
{
    uint64_t offset = address - region->bias;
    const Segment *first = (const Segment *)code->data;
    const Segment *segment = sorted_floor(code, offset);
    if (!segment)
        segment = first;

    if (segment != first)
        region->start = address - MIN(offset - segment->offset, address - region->start);
    if (segment + 1 < first + code->len)
        region->end = address + MIN(segment[1].offset - offset, region->end - address);
    region->bias += segment->offset - segment->address;
}

Region mapping_region(const Mapping *mapping, uint64_t address, uint64_t start, uint64_t end)
{
    Region region = {
        .start = start,
        .end = end,
        .bias = mapping->origin,
        .binary = mapping->binary->info.id,
        .revision = mapping->revision,
    };

    const ElfFile *file = binary_file(mapping->binary);
    if (file && mapping->kind == MAPPING_OF_FILE)
        narrow_to_segment(&region, file->code, address);
    else if (file && mapping->kind == MAPPING_OF_MODULE)
        region.bias -= file->base;
    else
        region.bias += mapping->binary->bias;
    return region;
}
