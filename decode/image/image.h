// The code that a recording ran: its binaries, and where they lay in each process over time.
// Any thread may call these functions. What they return lives as long as the image.
#pragma once

#include "decode/image/catalog.h"
#include "decode/image/mapping.h"

typedef struct Image Image;

// Opens only the files that the options name. The recording must outlive the image.
Image *image_new(const Recording *recording, const ImageOptions *options, GError **error);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

const Recording *image_recording(const Image *image);
// The --symfs directory, or NULL.
const char *image_symfs(const Image *image);

// Ids are dense and include UNMAPPED_BINARY.
size_t image_binary_count(const Image *image);
Binary *image_binary(const Image *image, BinaryId id);

// Adds what went wrong so far in finding code, such as a wrong build id or an unused --binary.
void image_add_notes(const Image *image, Notes *notes);

// A process's address space, with the kernel's, for as long as no mapping in it is replaced. Clocks in a
// trace are coarse, so a memory map also contains the mappings that are only added during that time.
typedef struct MemoryMap MemoryMap;

// Never NULL. NO_TIME gives the process's last memory map, and a time before its first gives the first.
// For pid NO_ID the map has the mappings on which all processes that use an address agree.
const MemoryMap *image_memory_map(Image *image, int32_t pid, uint64_t time);

// When the process's next memory map takes over, or END_OF_TIME.
uint64_t memory_map_until(const MemoryMap *memory_map);
// Counts the process's execs so far.
uint32_t memory_map_generation(const MemoryMap *memory_map);

// Between mappings it gives the hole, as UNMAPPED_BINARY with no bias.
Region memory_map_region(const MemoryMap *memory_map, uint64_t address);
Place memory_map_place(const MemoryMap *memory_map, uint64_t address);

// The entry of the function that contains `place`. Where no function is known, all of a binary's code counts
// as one, whose entry is image_unknown_function(). A part with UNKNOWN_ENTRY stands for itself.
Place image_function_entry(const Image *image, Place place);

static inline Place image_unknown_function(BinaryId binary)
{
    return place_make(binary, UINT64_MAX);
}

// For people, never NULL: the display name of the function that contains `place`; "libc.so.6+0x2a1b0" for one
// without a symbol; "[libc.so.6]" for image_unknown_function(); "[unknown]" outside all mappings.
const char *image_function_name(const Image *image, Place place);

// The same for the target of a call. In code that was found but that no symbol or unwind entry describes, the
// call is the only sign of a function, so the function is named by that address.
const char *image_callee_name(const Image *image, Place callee);
