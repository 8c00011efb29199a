#include "decode/binary/binary.h"

#include "decode/binary/debug_file.h"
#include "decode/binary/download.h"
#include "decode/binary/function_table.h"
#include "decode/binary/kernel.h"
#include "decode/binary/search.h"
#include "decode/elf/eh_frame.h"
#include "decode/elf/symbol_name.h"
#include "decode/intern.h"
#include "decode/sorted.h"

#include <inttypes.h>
#include <string.h>

// The advice for a binary that was not found.
static const char *remedy_for(const Binary *binary)
{
    switch (binary->info.kind) {
    case BINARY_KERNEL:
        if (g_str_equal(binary->info.path, KERNEL_NAME) || binary->mapping->is_whole_module)
            return "record with `perf record --kcore`, or pass its vmlinux with --binary FILE";
        return "record with `perf record --kcore`";
    case BINARY_VDSO:
        return "pass it with --binary FILE, or a copy of the recording machine's ~/.debug with --buildid-dir "
               "DIR";
    case BINARY_ANONYMOUS:
        if (binary->is_generated)
            return "have the JIT write a jitdump file";
        G_GNUC_FALLTHROUGH;
    case BINARY_UNMAPPED:
        return "pass its bytes with --memory FILE@ADDRESS";
    default:
        if (binary->info.status == BINARY_MISMATCHED)
            return "pass the build that was recorded with --binary FILE, or record again";
        return "pass it with --binary FILE, or a copy of the machine's files with --symfs DIR";
    }
}

// Sets the binary's file, code and info, by the search that suits its kind.
static void locate(Binary *binary)
{
    search_begin(binary);

    BinaryKind kind = binary->info.kind;
    if (kind == BINARY_FILE || (binary->mapping && binary->mapping->is_whole_module))
        search_file(binary);
    else if (kind == BINARY_KERNEL)
        kernel_search(binary);
    else if (kind == BINARY_VDSO)
        search_vdso(binary);
    else if (binary->saved_code)
        search_saved_code(binary);
    else if (binary->is_generated && !binary->perf_map)
        search_perf_map(binary);

    if (binary->info.status != BINARY_FOUND)
        binary->info.remedy = remedy_for(binary);
}

const BinaryInfo *binary_info(Binary *binary)
{
    if (g_once_init_enter(&binary->is_located)) {
        locate(binary);
        g_once_init_leave(&binary->is_located, 1);
    }
    return &binary->info;
}

bool binary_is_generated(const Binary *binary)
{
    return binary->is_generated || binary->is_jit_file;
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

char *binary_download_source(Binary *binary, const char *path)
{
    const ElfFile *file = binary_file(binary);
    return file ? download_source(&file->build_id, path) : NULL;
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

    // A file has few segments, in any order of address. Generated code has many, whose offsets are their
    // addresses.
    guint first = 0, end = binary->code->len;
    if (binary->is_generated) {
        const Segment *segment = sorted_floor(binary->code, address);
        first = segment ? (guint)(segment - (const Segment *)binary->code->data) : 0;
        end = MIN(end, first + 1);
    }

    for (guint i = first; i < end; i++) {
        const Segment *segment = &g_array_index(binary->code, Segment, i);
        uint64_t into = address - segment->address;
        if (into < segment->size) {
            *size = segment->size - into;
            return segment->bytes + into;
        }
    }
    return NULL;
}

const uint8_t *binary_revised_code(Binary *binary, Revision revision, uint64_t address, size_t *size)
{
    if (revision == 0)
        return binary_code(binary, address, size);
    return saved_code_revised(binary->saved_code, revision, address, size);
}

uint64_t binary_distance_to_patch(Binary *binary, uint64_t address)
{
    const KernelPatches *patches = binary->places->patches;
    if (!patches || binary->info.kind != BINARY_KERNEL)
        return UINT64_MAX;

    // Patches supply the whole code of a trampoline, but only scraps of a kernel that is missing.
    if (binary_info(binary)->status != BINARY_FOUND && !binary->dynamic_ranges)
        return UINT64_MAX;
    return kernel_patches_distance(patches, address + binary->bias);
}

PatchedCode binary_patched_code(Binary *binary, uint64_t address, uint64_t time)
{
    PatchedCode code = {0};
    const uint8_t *copied = binary_code(binary, address, &code.size);
    code.size = MIN(code.size, sizeof code.bytes);
    if (copied)
        memcpy(code.bytes, copied, code.size);
    kernel_patches_apply(binary->places->patches, address + binary->bias, time, &code);
    return code;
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

// Reads a debug file's symbols with the section numbers of `file`, which stripping may have changed.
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

// Fedora's binaries keep the functions that .dynsym lacks in a small compressed file within them.
static void read_reduced_symbols(Binary *binary, ElfFile *file, GArray *symbols)
{
    g_autoptr(GError) error = NULL;
    binary->embedded_symbols = elf_file_embedded_symbols(file, &error);
    if (binary->embedded_symbols)
        read_debug_symbols(binary->embedded_symbols, file, symbols);
    else if (error)
        binary_note_debug_problem(binary, "%s", error->message);
    elf_file_read_symbols(file, SHT_DYNSYM, symbols);
}

// Takes the best table there is: the file's own, its debug file's, or what stripping has left.
static void read_elf_symbols(Binary *binary, ElfFile *file, GArray *symbols)
{
    elf_file_read_symbols(file, SHT_SYMTAB, symbols);
    if (!symbols->len && elf_file_section(file, ".text") && binary_debug_file(binary))
        read_debug_symbols(binary_debug_file(binary), file, symbols);
    if (!symbols->len)
        read_reduced_symbols(binary, file, symbols);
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
        SymbolTable table = {.kind = binary_info(binary)->kind};
        table.symbols = binary_symbols(binary, &table.symbol_count);
        table.sections = binary_sections(binary, &table.section_count);

        binary->stub_names = g_string_chunk_new(1024);
        binary->functions = function_table_build(&table, binary->file, binary->stub_names);
        binary->function_index = address_index_new(binary->functions);
        binary->display_names = g_new0(const char *, binary->functions->len);
        g_once_init_leave(&binary->has_functions, 1);
    }
    return binary->functions;
}

const Function *binary_function_at(Binary *binary, uint64_t address)
{
    functions_of(binary);
    return address_index_find(binary->function_index, address);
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
        name = intern(function->symbol); // a JIT writes prose, not a linker's symbol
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

    const UnwindEntry *entry = sorted_containing(binary->unwind_entries, address);
    return entry ? eh_frame_landing_pad(file, entry, address) : 0;
}

FramePointer binary_frame_pointer(Binary *binary, uint64_t address)
{
    ElfFile *file = binary_file(binary);
    return file ? elf_file_frame_pointer(file, address) : FRAME_POINTER_UNKNOWN;
}
