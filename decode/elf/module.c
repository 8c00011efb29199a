#include "decode/elf/module.h"

#include <elf.h>

#define CALL_OPCODE 0xe8
#define FAR_AWAY INT32_MAX // as a displacement from a module, this leaves the kernel's half of the addresses

typedef struct {
    const ElfFile *file;
    GHashTable *kernel_addresses; // from a name to a const Symbol; may be NULL
    uint8_t *content;             // of the section that is being relocated
    size_t size;
    uint64_t address;
} Relocator;

static const Section *section_at(const ElfFile *file, size_t index)
{
    return index < file->sections->len ? &g_array_index(file->sections, Section, index) : NULL;
}

// The address of symbol `index`, or 0 with its name in `undefined` if the module does not define it.
static uint64_t symbol_value(const ElfFile *file, uint64_t index, const char **undefined)
{
    Bytes symbol = bytes_slice(elf_file_bytes(file, elf_file_section(file, ".symtab")),
                               index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
    uint32_t name = bytes_u32(&symbol);
    bytes_u16(&symbol); // its type and visibility
    uint16_t section_index = bytes_u16(&symbol);
    uint64_t value = bytes_u64(&symbol);

    const Section *section = section_at(file, section_index);
    if (section_index != SHN_UNDEF)
        return value + (section ? section->address : 0);

    Bytes names = elf_file_bytes(file, elf_file_section(file, ".strtab"));
    bytes_skip(&names, name);
    *undefined = bytes_string(&names);
    return 0;
}

static void store(const Relocator *relocator, uint64_t offset, uint64_t value, size_t size)
{
    if (offset > relocator->size || size > relocator->size - offset)
        return;
    for (size_t i = 0; i < size; i++)
        relocator->content[offset + i] = (uint8_t)(value >> 8 * i);
}

// The kernel turns each function's call of ftrace into a NOP as it loads the module.
static bool remove_ftrace_call(const Relocator *relocator, uint64_t offset, const char *callee)
{
    static const uint64_t five_byte_nop = 0x0000441f0f;
    if (g_strcmp0(callee, "__fentry__") != 0 || offset - 1 >= relocator->size ||
        relocator->content[offset - 1] != CALL_OPCODE)
        return false;
    store(relocator, offset - 1, five_byte_nop, 1 + sizeof(uint32_t));
    return true;
}

static void apply(const Relocator *relocator, uint64_t offset, uint64_t info, uint64_t addend)
{
    const char *undefined = NULL;
    uint64_t target = symbol_value(relocator->file, ELF64_R_SYM(info), &undefined);
    if (undefined && relocator->kernel_addresses) {
        const Symbol *symbol = g_hash_table_lookup(relocator->kernel_addresses, undefined);
        target = symbol ? symbol->address : 0;
    }

    switch (ELF64_R_TYPE(info)) {
    case R_X86_64_64:
        store(relocator, offset, target + addend, sizeof(uint64_t));
        break;
    case R_X86_64_32:
    case R_X86_64_32S:
        store(relocator, offset, target + addend, sizeof(uint32_t));
        break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32: {
        bool is_placed = target >> 63;
        if (!remove_ftrace_call(relocator, offset, undefined))
            store(relocator, offset, is_placed ? target + addend - (relocator->address + offset) : FAR_AWAY,
                  sizeof(uint32_t));
        break;
    }
    default:
        break;
    }
}

static void relocate(const Relocator *relocator, const Section *section)
{
    g_autofree char *name = g_strconcat(".rela", section->name, NULL);
    Bytes entries = elf_file_bytes(relocator->file, elf_file_section(relocator->file, name));
    while (bytes_left(&entries) >= sizeof(Elf64_Rela)) {
        uint64_t offset = bytes_u64(&entries), info = bytes_u64(&entries), addend = bytes_u64(&entries);
        apply(relocator, offset, info, addend);
    }
}

void module_relocate_section(const ElfFile *module, const Section *section, uint8_t *content, size_t size)
{
    relocate(&(Relocator){.file = module, .content = content, .size = size}, section);
}

// The kernel puts the code sections one after another. Those for initialisation lie elsewhere, and are freed.
static void lay_out(ElfFile *file, uint64_t address)
{
    file->base = address;
    for (guint i = 0; i < file->sections->len; i++) {
        Section *section = &g_array_index(file->sections, Section, i);
        section->is_executable &= !g_str_has_prefix(section->name, ".init");
        if (!section->is_executable)
            continue;

        uint64_t alignment = MAX(section->alignment, 1);
        section->address = address + (alignment - address % alignment) % alignment;
        address = section->address + section->size;
    }
    file->end = address;
}

static GHashTable *index_by_name(const GArray *symbols)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; symbols && i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        // Static functions can have the name of an exported one.
        if (symbol->binding != BINDING_LOCAL || !g_hash_table_contains(index, symbol->name))
            g_hash_table_insert(index, (void *)symbol->name, (void *)symbol);
    }
    return index;
}

ElfFile *module_load(const ElfFile *object, uint64_t address, const GArray *kernel_symbols)
{
    g_assert(elf_file_is_module(object));
    ElfFile *file = elf_file_from_memory(object->path, object->bytes, object->size);
    lay_out(file, address);

    g_autoptr(GHashTable) kernel_addresses = index_by_name(kernel_symbols);
    for (guint i = 0; i < file->sections->len; i++) {
        const Section *section = section_at(file, i);
        if (!section->is_executable || !section->bytes || !section->size)
            continue;

        Segment segment = {.offset = (uint64_t)(section->bytes - file->bytes),
                           .address = section->address,
                           .size = section->size,
                           .bytes = section->bytes};
        g_array_append_val(file->code, segment);
        Relocator relocator = {
            .file = file,
            .kernel_addresses = kernel_addresses,
            .content = (uint8_t *)file->copy + segment.offset,
            .size = section->size,
            .address = section->address,
        };
        relocate(&relocator, section);
    }
    sorted_order(file->code);
    return file;
}
