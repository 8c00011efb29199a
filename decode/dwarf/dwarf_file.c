#include "decode/dwarf/dwarf_file.h"

#include "decode/elf/decompress.h"
#include "decode/elf/module.h"

#include <gelf.h>

#define COMPRESSED_WITH_ZSTD 2 // ELFCOMPRESS_ZSTD, which older elf.h files lack
#define LONGEST_NAME 32

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = "info",         [DEBUG_ABBREV] = "abbrev",           [DEBUG_TYPES] = "types",
    [DEBUG_STR] = "str",           [DEBUG_STR_OFFSETS] = "str_offsets", [DEBUG_LINE] = "line",
    [DEBUG_ADDR] = "addr",         [DEBUG_LINE_STR] = "line_str",       [DEBUG_RANGES] = "ranges",
    [DEBUG_RNGLISTS] = "rnglists",
};

// Steps over the header of a compressed section. COMPRESSION_NONE for a kind that is not known.
static Compression read_compression_header(const ElfFile *file, const Section *section, Bytes *bytes,
                                           uint64_t *size)
{
    if (!section->is_compressed) { // an old .zdebug section: "ZLIB", and the size in big-endian order
        bytes_skip(bytes, strlen("ZLIB"));
        bytes->big_endian = true;
        *size = bytes_u64(bytes);
        return COMPRESSION_ZLIB;
    }

    Bytes header = bytes_cut(bytes, file->is_32_bit ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr));
    uint32_t type = bytes_u32(&header);
    bytes_skip(&header, file->is_32_bit ? 0 : sizeof(uint32_t));
    *size = file->is_32_bit ? bytes_u32(&header) : bytes_u64(&header);
    if (type == ELFCOMPRESS_ZLIB)
        return COMPRESSION_ZLIB;
    return type == COMPRESSED_WITH_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

GBytes *debug_section_unpack(ElfFile *file, const Section *section, GError **error)
{
    Bytes bytes = elf_file_bytes(file, section);
    if (!section->is_compressed && !g_str_has_prefix(section->name, ".zdebug"))
        return g_bytes_new_with_free_func(bytes.at, bytes_left(&bytes), (GDestroyNotify)elf_file_unref,
                                          elf_file_ref(file));

    uint64_t size;
    Compression compression = read_compression_header(file, section, &bytes, &size);
    if (compression == COMPRESSION_NONE) {
        error_fail(error, "%s: its %s section is compressed in an unknown way", file->path, section->name);
        return NULL;
    }
    GBytes *content = decompress(compression, bytes, size);
    if (!content)
        error_fail(error, "%s: its compressed %s section is damaged", file->path, section->name);
    return content;
}

// Takes over `content`.
static GBytes *relocated(const ElfFile *module, const Section *section, GBytes *content)
{
    size_t size;
    uint8_t *bytes = g_bytes_unref_to_data(content, &size);
    module_relocate_section(module, section, bytes, size);
    return g_bytes_new_take(bytes, size);
}

// gcc gives each type unit of a .dwo file a section of its own, under the same name. They are joined, as a
// linker would do. Takes over both arguments; `first` may be NULL.
static GBytes *joined(GBytes *first, GBytes *second)
{
    if (!first)
        return second;
    GByteArray *both = g_bytes_unref_to_array(first);
    g_byte_array_append(both, g_bytes_get_data(second, NULL), (guint)g_bytes_get_size(second));
    g_bytes_unref(second);
    return g_byte_array_free_to_bytes(both);
}

// DEBUG_SECTION_COUNT for a section that is not needed.
static DebugSection kind_of(const char *name, bool is_split)
{
    const char *rest = NULL;
    if (g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_"))
        rest = strchr(name, '_') + 1;

    for (DebugSection kind = 0; rest && kind < DEBUG_SECTION_COUNT; kind++)
        if (g_str_has_prefix(rest, section_names[kind]) &&
            g_str_equal(rest + strlen(section_names[kind]), is_split ? ".dwo" : ""))
            return kind;
    return DEBUG_SECTION_COUNT;
}

bool debug_sections_read(DebugSections *sections, ElfFile *file, bool is_split, GError **error)
{
    *sections = (DebugSections){.is_split = is_split, .is_big_endian = file->is_big_endian};
    for (guint i = 0; i < file->sections->len; i++) {
        const Section *section = &g_array_index(file->sections, Section, i);
        DebugSection kind = kind_of(section->name, is_split);
        if (kind == DEBUG_SECTION_COUNT || !section->bytes)
            continue;

        GBytes *content = debug_section_unpack(file, section, error);
        if (!content)
            return false;
        if (elf_file_is_module(file))
            content = relocated(file, section, content);
        sections->content[kind] = joined(sections->content[kind], content);
    }
    return true;
}

void debug_sections_clear(DebugSections *sections)
{
    for (DebugSection kind = 0; kind < DEBUG_SECTION_COUNT; kind++)
        g_clear_pointer(&sections->content[kind], g_bytes_unref);
}

Bytes debug_sections_bytes(const DebugSections *sections, DebugSection section)
{
    Bytes bytes = bytes_of(NULL, 0);
    if (sections->content[section])
        bytes = bytes_of(g_bytes_get_data(sections->content[section], NULL),
                         g_bytes_get_size(sections->content[section]));
    bytes.big_endian = sections->is_big_endian;
    return bytes;
}

// An ELF file with nothing in it but the names of sections: the empty one, one for each DebugSection, and
// the one with the names.
#define NAMES_SECTION (1 + DEBUG_SECTION_COUNT)
typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[NAMES_SECTION + 1];
    char names[NAMES_SECTION + 1][LONGEST_NAME];
} ViewHeaders;

static void convert_byte_order(void *structures, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = structures, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    elf64_xlatetof(&data, &data, order);
}

static ViewHeaders *make_view_headers(const DebugSections *sections)
{
    uint8_t order = sections->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    ViewHeaders *view = g_new0(ViewHeaders, 1);
    view->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof view->file,
        .e_shoff = offsetof(ViewHeaders, sections),
        .e_shentsize = sizeof *view->sections,
        .e_shnum = G_N_ELEMENTS(view->sections),
        .e_shstrndx = NAMES_SECTION,
    };

    for (DebugSection kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        g_snprintf(view->names[1 + kind], LONGEST_NAME, ".debug_%s%s", section_names[kind],
                   sections->is_split ? ".dwo" : "");
        view->sections[1 + kind] =
            (Elf64_Shdr){.sh_name = (1 + kind) * LONGEST_NAME, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    view->sections[NAMES_SECTION] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(ViewHeaders, names), .sh_size = sizeof view->names};

    convert_byte_order(&view->file, sizeof view->file, ELF_T_EHDR, order);
    convert_byte_order(view->sections, sizeof view->sections, ELF_T_SHDR, order);
    return view;
}

DwarfFile *dwarf_file_new(const DebugSections *sections, const char *path, GError **error)
{
    g_autoptr(DwarfFile) file = g_new0(DwarfFile, 1);
    file->sections = *sections;
    file->headers = make_view_headers(sections);
    file->view = elf_memory(file->headers, sizeof(ViewHeaders));

    // libelf lets its caller point a section's data elsewhere, so nothing is copied.
    for (DebugSection kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        if (sections->content[kind])
            g_bytes_ref(sections->content[kind]);
        Bytes content = debug_sections_bytes(sections, kind);
        Elf_Data *data = elf_getdata(elf_getscn(file->view, 1 + kind), NULL);
        data->d_buf = (void *)content.at;
        data->d_size = bytes_left(&content);
    }

    file->dwarf = dwarf_begin_elf(file->view, DWARF_C_READ, NULL);
    if (file->dwarf)
        return g_steal_pointer(&file);
    error_fail(error, "%s: %s", path, dwarf_errmsg(-1));
    return NULL;
}

DwarfFile *dwarf_file_open(ElfFile *file, GError **error)
{
    g_auto(DebugSections) sections = {0};
    if (!debug_sections_read(&sections, file, false, error))
        return NULL;
    return dwarf_file_new(&sections, file->path, error);
}

void dwarf_file_free(DwarfFile *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->view);
    g_free(file->headers);
    debug_sections_clear(&file->sections);
    g_free(file);
}
