#include "decode/binary/binary_private.h"

#include "decode/binary/debug_file.h"
#include "decode/binary/function_table.h"
#include "decode/binary/kernel.h"
#include "decode/binary/search.h"
#include "decode/elf/eh_frame.h"
#include "decode/elf/symbol_name.h"
#include "decode/intern.h"
#include "decode/sorted.h"

#include <inttypes.h>
#include <string.h>

Binary *binary_new(BinaryId id, BinaryKind kind, const char *path, const SearchPlaces *places)
{
    Binary *binary = g_new0(Binary, 1);
    binary->places = places;
    binary->paths = g_ptr_array_new();
    binary->info_text = g_string_chunk_new(256);
    binary->info = (BinaryInfo){.id = id, .kind = kind, .status = BINARY_MISSING, .tried = g_ptr_array_new()};
    binary->info.path = binary_keep(binary, "%s", path);
    g_autofree char *plain_path = search_undeleted_path(path);
    const char *slash = strrchr(plain_path, '/');
    binary->info.name = binary_keep(binary, "%s", slash && slash[1] ? slash + 1 : plain_path);
    return binary;
}

void binary_free(Binary *binary)
{
    if (!binary)
        return;
    debug_info_free(binary->debug_info);
    g_clear_pointer(&binary->unwind_entries, g_array_unref);
    g_free(binary->display_names);
    g_clear_pointer(&binary->stub_names, g_string_chunk_free);
    g_clear_pointer(&binary->functions, g_array_unref);
    g_clear_pointer(&binary->symbols, g_array_unref);
    elf_file_unref(binary->debug_file);
    symbol_list_free(binary->perf_map);
    g_clear_pointer(&binary->memory, g_mapped_file_unref);
    g_clear_pointer(&binary->sections, g_array_unref);
    g_clear_pointer(&binary->code, g_array_unref);
    elf_file_unref(binary->file);
    g_ptr_array_unref(binary->info.tried);
    g_ptr_array_unref(binary->paths);
    g_string_chunk_free(binary->info_text);
    g_free(binary);
}

const char *binary_keep(Binary *binary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(binary->info_text, text);
}

void binary_set_code(Binary *binary, GArray *code, const char *found_at)
{
    g_clear_pointer(&binary->code, g_array_unref);
    binary->code = g_array_ref(code);
    if (!binary->sections) {
        binary->sections = g_array_new(false, false, sizeof(Section));
        elf_file_make_sections(code, binary->sections);
    }
    binary->info.status = BINARY_FOUND;
    binary->info.found_at = found_at;
}

const BinaryInfo *binary_info(Binary *binary)
{
    if (g_once_init_enter(&binary->is_located)) {
        search_binary(binary);
        g_once_init_leave(&binary->is_located, 1);
    }
    return &binary->info;
}

ExecutionMode binary_mode(Binary *binary)
{
    return binary_info(binary)->is_32_bit ? MODE_32_BIT : MODE_64_BIT;
}

const char *binary_status_name(BinaryStatus status)
{
    static const char *const names[] = {
        [BINARY_FOUND] = "found", [BINARY_MISSING] = "missing", [BINARY_MISMATCHED] = "mismatched"};
    return names[status];
}

ElfFile *binary_file(Binary *binary)
{
    binary_info(binary);
    return binary->file;
}

ElfFile *binary_debug_file(Binary *binary)
{
    if (g_once_init_enter(&binary->has_debug_file)) {
        ElfFile *file = binary_file(binary);
        if (file && !(elf_file_has_dwarf(file) && elf_file_section(file, ".symtab")))
            binary->debug_file = debug_file_search(binary);
        g_once_init_leave(&binary->has_debug_file, 1);
    }
    return binary->debug_file;
}

const Segment *binary_segments(Binary *binary, size_t *count)
{
    binary_info(binary);
    *count = binary->code ? binary->code->len : 0;
    return *count ? (const Segment *)binary->code->data : NULL;
}

bool binary_address_of_offset(Binary *binary, uint64_t file_offset, uint64_t *address)
{
    *address = file_offset;
    if (binary_info(binary)->status != BINARY_FOUND)
        return true;
    const Segment *segment = sorted_floor(binary->code, file_offset);
    if (!segment || file_offset - segment->offset >= segment->size)
        return false;
    *address = segment->address + (file_offset - segment->offset);
    return true;
}

const uint8_t *binary_code(Binary *binary, uint64_t address, size_t *size)
{
    *size = 0;
    binary_info(binary);
    if (!binary->code || (binary->file && !elf_file_is_x86(binary->file)))
        return NULL;
    for (guint i = 0; i < binary->code->len; i++) {
        const Segment *segment = &g_array_index(binary->code, Segment, i);
        uint64_t into = address - segment->address;
        if (into < segment->size) {
            *size = segment->size - into;
            return segment->bytes + into;
        }
    }
    return NULL;
}

const Section *binary_sections(Binary *binary, size_t *count)
{
    binary_info(binary);
    *count = binary->sections ? binary->sections->len : 0;
    return *count ? (const Section *)binary->sections->data : NULL;
}

const Section *binary_section(Binary *binary, const char *name)
{
    const Section *section = elf_file_section(binary_file(binary), name);
    return section ? section : elf_file_section(binary_debug_file(binary), name);
}

// Stripping may have renumbered the sections.
static void read_debug_symbols(ElfFile *debug_file, const ElfFile *file, GArray *symbols)
{
    elf_file_read_symbols(debug_file, SHT_SYMTAB, symbols);
    g_autofree uint32_t *indexes = g_new0(uint32_t, debug_file->sections->len);
    for (guint i = 0; i < debug_file->sections->len; i++) {
        const Section *same = elf_file_section(file, g_array_index(debug_file->sections, Section, i).name);
        indexes[i] = same ? (uint32_t)(same - (const Section *)file->sections->data) : 0;
    }
    for (guint i = 0; i < symbols->len; i++) {
        Symbol *symbol = &g_array_index(symbols, Symbol, i);
        symbol->section = indexes[symbol->section];
    }
}

static void read_elf_symbols(Binary *binary, ElfFile *file, GArray *symbols)
{
    elf_file_read_symbols(file, SHT_SYMTAB, symbols);
    if (!symbols->len && elf_file_section(file, ".text") && binary_debug_file(binary))
        read_debug_symbols(binary_debug_file(binary), file, symbols);
    if (!symbols->len)
        elf_file_read_symbols(file, SHT_DYNSYM, symbols);
    sorted_order(symbols);
}

static GArray *read_symbols(Binary *binary)
{
    ElfFile *file = binary_file(binary);
    if (binary->perf_map)
        return g_array_ref(binary->perf_map->symbols);
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    if (file)
        read_elf_symbols(binary, file, symbols);
    if (!symbols->len && binary->info.kind == BINARY_KERNEL)
        kernel_add_symbols(binary, symbols);
    return symbols;
}

const Symbol *binary_symbols(Binary *binary, size_t *count)
{
    if (g_once_init_enter(&binary->has_symbols)) {
        binary->symbols = read_symbols(binary);
        g_once_init_leave(&binary->has_symbols, 1);
    }
    *count = binary->symbols->len;
    return (const Symbol *)binary->symbols->data;
}

static const GArray *functions_of(Binary *binary)
{
    if (g_once_init_enter(&binary->has_functions)) {
        binary->stub_names = g_string_chunk_new(1024);
        binary->functions = function_table_build(binary, binary->stub_names);
        binary->display_names = g_new0(const char *, binary->functions->len);
        g_once_init_leave(&binary->has_functions, 1);
    }
    return binary->functions;
}

const Function *binary_function_at(Binary *binary, uint64_t address)
{
    return sorted_holder(functions_of(binary), address);
}

const Function *binary_functions(Binary *binary, size_t *count)
{
    const GArray *functions = functions_of(binary);
    *count = functions->len;
    return (const Function *)functions->data;
}

const char *binary_address_name(const Binary *binary, uint64_t address)
{
    g_autofree char *text = g_strdup_printf("%s+0x%" PRIx64, binary->info.name, address);
    return intern(text);
}

const char *binary_function_name(Binary *binary, const Function *function)
{
    const char **cached = &binary->display_names[function - (const Function *)binary->functions->data];
    const char *name = g_atomic_pointer_get(cached);
    if (name)
        return name;
    if (binary->is_generated && !g_str_has_prefix(function->symbol, "_Z")) {
        name = intern(function->symbol); // prose, not a linker's symbol
    } else if (function->symbol) {
        name = symbol_display_name(function->symbol);
    } else {
        name = binary_address_name(binary, function->start);
    }
    g_atomic_pointer_set(cached, name);
    return name;
}

uint64_t binary_landing_pad(Binary *binary, uint64_t address)
{
    const ElfFile *file = binary_file(binary);
    if (!file)
        return 0;
    if (g_once_init_enter(&binary->has_unwind_entries)) {
        binary->unwind_entries = eh_frame_read(file);
        g_once_init_leave(&binary->has_unwind_entries, 1);
    }
    const UnwindEntry *entry = sorted_holder(binary->unwind_entries, address);
    return entry ? eh_frame_landing_pad(file, entry, address) : 0;
}

FramePointer binary_frame_pointer(Binary *binary, uint64_t address)
{
    ElfFile *file = binary_file(binary);
    return file ? elf_file_frame_pointer(file, address) : FRAME_POINTER_UNKNOWN;
}
