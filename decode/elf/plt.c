#include "decode/elf/plt.h"

#include "decode/sorted.h"

#include <inttypes.h>

// The sizes of stubs, in bytes.
#define LONG_STUB 16
#define SHORT_STUB 8

// The instructions that stubs are made of, without their operands.
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define BND_PREFIX "\xf2"
#define PUSH_R11 "\x41\x53"
#define PUSH_NUMBER "\x68"
#define PUSH_MEMORY "\xff\x35"
#define PUSH_FROM_EBX "\xff\xb3"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define JUMP_THROUGH_EBX "\xff\xa3"
#define NOP "\x90"
#define TWO_BYTE_NOP "\x66\x90"
#define JUMP_SIZE 6

typedef struct {
    ElfFile *file;
    const GArray *named;
    GStringChunk *names;
    GArray *lazy_slots; // GotSlot, in the order by which stubs name them to the dynamic linker
    GArray *slots;      // GotSlot, by address
} Plt;

static bool accept(Bytes *code, const char *expected)
{
    size_t size = strlen(expected);
    if (bytes_left(code) < size || memcmp(code->at, expected, size) != 0)
        return false;
    bytes_skip(code, size);
    return true;
}

static void skip_endbr(Bytes *code)
{
    if (!accept(code, ENDBR64))
        accept(code, ENDBR32);
}

// The PLT's header pushes a word of the global offset table: directly, through ebx, or after r11.
static bool is_header(Bytes code)
{
    skip_endbr(&code);
    accept(&code, PUSH_R11);
    return accept(&code, PUSH_MEMORY) || accept(&code, PUSH_FROM_EBX);
}

// The size of a section's stubs, judged by the first. A short stub is only a jump and its padding.
static uint64_t stub_size(Bytes code)
{
    if (accept(&code, BND_PREFIX))
        bytes_skip(&code, JUMP_SIZE);
    if (accept(&code, NOP))
        return SHORT_STUB;

    bool is_jump = accept(&code, "\xff");
    bytes_skip(&code, JUMP_SIZE - 1);
    return is_jump && accept(&code, TWO_BYTE_NOP) ? SHORT_STUB : LONG_STUB;
}

static const GotSlot *slot_at(const Plt *plt, uint64_t address)
{
    const GotSlot *slot = sorted_floor(plt->slots, address);
    return slot && slot->address == address ? slot : NULL;
}

// The slot of the global offset table that the stub at `address` jumps through, or NULL.
static const GotSlot *slot_of(const Plt *plt, Bytes code, uint64_t address)
{
    const uint8_t *start = code.at;
    bool is_386 = plt->file->machine == EM_386;
    skip_endbr(&code);
    if (accept(&code, PUSH_NUMBER)) { // the slot's index, or on i386 its relocation's offset
        uint32_t index = bytes_u32(&code) / (is_386 ? (uint32_t)sizeof(Elf32_Rel) : 1);
        return index < plt->lazy_slots->len ? &g_array_index(plt->lazy_slots, GotSlot, index) : NULL;
    }

    accept(&code, BND_PREFIX);
    if (accept(&code, JUMP_THROUGH_MEMORY)) {
        int32_t operand = bytes_i32(&code);
        return slot_at(plt, is_386 ? (uint32_t)operand : address + (uint64_t)(code.at - start + operand));
    }

    const Section *table = elf_file_section(plt->file, ".got.plt");
    if (!table)
        table = elf_file_section(plt->file, ".got");
    if (table && accept(&code, JUMP_THROUGH_EBX)) // ebx points at the table
        return slot_at(plt, table->address + (uint64_t)bytes_i32(&code));
    return NULL;
}

static const char *stub_name(const Plt *plt, const GotSlot *slot, uint64_t address)
{
    const char *target = slot ? slot->symbol : NULL;
    if (slot && !target) {
        const Function *resolver = sorted_floor(plt->named, slot->resolver);
        target = resolver && resolver->start == slot->resolver ? resolver->symbol : NULL;
    }

    g_autofree char *name =
        target ? g_strconcat(target, "@plt", NULL) : g_strdup_printf("0x%" PRIx64 "@plt", address);
    return g_string_chunk_insert(plt->names, name);
}

static void read_section(const Plt *plt, const Section *section, GArray *stubs)
{
    Bytes code = elf_file_bytes(plt->file, section);
    uint64_t size = stub_size(code);
    for (uint64_t address = section->address; bytes_left(&code) >= size; address += size) {
        Bytes bytes = bytes_cut(&code, size);
        Function stub = {.start = address,
                         .end = address + size,
                         .entry = address,
                         .symbol = "[plt]",
                         .role = FUNCTION_LAZY_STUB};
        if (!is_header(bytes)) {
            stub.symbol = stub_name(plt, slot_of(plt, bytes, address), address);
            stub.role = FUNCTION_STUB;
        }
        g_array_append_val(stubs, stub);
    }
}

static void read_slots(ElfFile *file, const char *kind, GArray *slots)
{
    g_autofree char *name = g_strconcat(file->machine == EM_386 ? ".rel." : ".rela.", kind, NULL);
    const Section *relocations = elf_file_section(file, name);
    if (relocations)
        elf_file_read_slots(file, relocations, slots);
}

void plt_read(ElfFile *file, const GArray *named, GStringChunk *names, GArray *stubs)
{
    static const char *const section_names[] = {".plt", ".plt.sec", ".plt.bnd", ".plt.got", ".iplt"};
    if (!elf_file_is_x86(file))
        return;

    g_autoptr(GArray) lazy_slots = g_array_new(false, false, sizeof(GotSlot));
    read_slots(file, "plt", lazy_slots);
    g_autoptr(GArray) slots = g_array_copy(lazy_slots);
    read_slots(file, "iplt", slots);
    if (elf_file_section(file, ".plt.got") || elf_file_section(file, ".iplt"))
        read_slots(file, "dyn", slots);
    sorted_order(slots);

    Plt plt = {.file = file, .named = named, .names = names, .lazy_slots = lazy_slots, .slots = slots};
    for (size_t i = 0; i < G_N_ELEMENTS(section_names); i++) {
        const Section *section = elf_file_section(file, section_names[i]);
        if (section)
            read_section(&plt, section, stubs);
    }
    sorted_order(stubs);
}
