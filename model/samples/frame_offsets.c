#include "model/samples/frame_offsets.h"

#include "decode/hash.h"
#include "unwind/lbr/locator.h"

#define CACHE_BITS 14
#define UNKNOWN_FRAME 1 // an address that no process maps

// How well an address suits a frame, from worst to best.
typedef enum {
    FIT_NONE,
    FIT_UNTESTED, // mapped, but the code is missing
    FIT_POSSIBLE,
    FIT_PROVEN, // it also agrees with a frame next to it, or with the newest branch
} Fit;

// A frame as printed, with what is known of its surroundings.
typedef struct {
    const MemoryMap *memory_map;
    uint64_t printed;
    uint64_t neighbour; // the run-time address of the frame that it called; for a leaf, of the newest target
    uint64_t caller;    // the next frame as printed; 0 unless the frame was ambiguous without it
    bool is_leaf;       // where code was interrupted, not a return address
} PrintedOffset;

typedef struct {
    PrintedOffset frame;
    uint64_t address;
    Fit fit;
    bool is_ambiguous; // another mapping fits equally well
} ResolvedOffset;

struct FrameResolver {
    Locator locator;
    ResolvedOffset cache[1 << CACHE_BITS];
};

FrameResolver *frame_resolver_new(const Image *image)
{
    FrameResolver *resolver = g_new0(FrameResolver, 1);
    resolver->locator.scope = scope_of_process(image);
    return resolver;
}

void frame_resolver_free(FrameResolver *resolver)
{
    if (!resolver)
        return;
    scope_free(resolver->locator.scope);
    g_free(resolver);
}

static bool is_call_to(const LocatedAddress *returned, const LocatedAddress *callee)
{
    return located_follows_call(returned) && code_instruction_is_direct(returned->before) &&
           located_place_of(returned, returned->before) + code_instruction_reach(returned->before) ==
               callee->entry;
}

static Fit measure_fit(FrameResolver *resolver, const PrintedOffset *frame, uint64_t address)
{
    resolver->locator.memory_map = frame->memory_map;
    LocatedAddress located = locator_find(&resolver->locator, address);
    LocatedAddress neighbour = locator_find(&resolver->locator, frame->neighbour);
    Binary *binary = image_binary(resolver->locator.scope->image, place_binary(located.place));

    if (place_binary(located.place) == UNMAPPED_BINARY)
        return FIT_NONE;
    if (frame->is_leaf && located.entry == neighbour.entry && (located.insn || !located.has_code))
        return FIT_PROVEN;
    if (binary_info(binary)->status != BINARY_FOUND)
        return FIT_UNTESTED;

    if (frame->is_leaf ? !located.insn : !located_follows_call(&located))
        return FIT_NONE;
    if (!frame->is_leaf && is_call_to(&located, &neighbour))
        return FIT_PROVEN;
    if (!frame->caller)
        return FIT_POSSIBLE;

    LocatedAddress caller = locator_find(&resolver->locator, address - frame->printed + frame->caller);
    return is_call_to(&caller, &located) ? FIT_PROVEN : FIT_POSSIBLE;
}

// Reads the frame as an offset into the region's file, and keeps the address if it fits best so far.
static void try_region(FrameResolver *resolver, const Region *region, ResolvedOffset *resolved)
{
    Binary *binary = image_binary(resolver->locator.scope->image, region->binary);
    BinaryKind kind = binary_info(binary)->kind;
    uint64_t address;
    if ((kind != BINARY_FILE && kind != BINARY_VDSO) ||
        !binary_address_of_offset(binary, resolved->frame.printed, &address))
        return;

    address += region->bias;
    if (address < region->start || address >= region->end)
        return;

    Fit fit = measure_fit(resolver, &resolved->frame, address);

    if (fit > resolved->fit)
        *resolved = (ResolvedOffset){.frame = resolved->frame, .address = address, .fit = fit};
    else if (fit == resolved->fit && fit != FIT_NONE)
        resolved->is_ambiguous = true;
}

static const ResolvedOffset *resolve(FrameResolver *resolver, const PrintedOffset *frame)
{
    uint64_t key = (frame->printed * 31 + frame->caller) * 31 + frame->neighbour;
    ResolvedOffset *resolved = &resolver->cache[hash_word(key, CACHE_BITS)];
    const PrintedOffset *known = &resolved->frame;
    if (known->memory_map == frame->memory_map && known->printed == frame->printed &&
        known->neighbour == frame->neighbour && known->caller == frame->caller &&
        known->is_leaf == frame->is_leaf)
        return resolved;
    *resolved = (ResolvedOffset){.frame = *frame};

    Region nearest = memory_map_region(frame->memory_map, frame->neighbour);
    try_region(resolver, &nearest, resolved);

    // A leaf in the function of the newest branch needs no other mapping to be tried.
    bool is_settled = frame->is_leaf && resolved->fit == FIT_PROVEN;
    for (Region region = {0}; region.end != UINT64_MAX && !is_settled;) {
        region = memory_map_region(frame->memory_map, region.end);
        if (region.end != nearest.end)
            try_region(resolver, &region, resolved);
    }

    // No profile depends on which of several missing binaries a frame lies in.
    if (resolved->fit == FIT_NONE || (resolved->fit == FIT_UNTESTED && resolved->is_ambiguous))
        *resolved = (ResolvedOffset){.frame = *frame, .address = UNKNOWN_FRAME, .fit = resolved->fit};
    return resolved;
}

// perf prints the kernel's frames as addresses.
static size_t first_user_frame(const Sample *sample)
{
    size_t i = 0;
    while (i < sample->frame_count && (int64_t)sample->frames[i] < 0)
        i++;
    return i;
}

static PrintedOffset leaf_frame(const MemoryMap *memory_map, const Sample *sample)
{
    return (PrintedOffset){.memory_map = memory_map,
                           .neighbour = sample->branch_count ? sample->branches[0].to : 0,
                           .is_leaf = true};
}

int frame_resolver_weigh(FrameResolver *resolver, const MemoryMap *memory_map, const Sample *sample)
{
    int weight = 0;
    PrintedOffset as_offset = leaf_frame(memory_map, sample), as_address = as_offset;
    for (size_t i = first_user_frame(sample); i < sample->frame_count; i++) {
        as_offset.printed = sample->frames[i];
        const ResolvedOffset *resolved = resolve(resolver, &as_offset);
        weight += (int)resolved->fit - (int)measure_fit(resolver, &as_address, sample->frames[i]);
        as_offset = (PrintedOffset){.memory_map = memory_map, .neighbour = resolved->address};
        as_address = (PrintedOffset){.memory_map = memory_map, .neighbour = sample->frames[i]};
    }
    return weight;
}

bool frame_resolver_resolve(FrameResolver *resolver, const MemoryMap *memory_map, Sample *sample)
{
    PrintedOffset frame = leaf_frame(memory_map, sample);
    for (size_t i = first_user_frame(sample); i < sample->frame_count; i++) {
        frame.printed = sample->frames[i];
        const ResolvedOffset *resolved = resolve(resolver, &frame);
        if (resolved->is_ambiguous && i + 1 < sample->frame_count) {
            frame.caller = sample->frames[i + 1];
            resolved = resolve(resolver, &frame);
        }

        if (i == 0)
            sample->ip = resolved->is_ambiguous ? 0 : resolved->address;
        if (resolved->is_ambiguous) {
            sample->frame_count = i;
            return false;
        }

        sample->frames[i] = resolved->address;
        frame = (PrintedOffset){.memory_map = memory_map, .neighbour = resolved->address};
    }
    return true;
}
