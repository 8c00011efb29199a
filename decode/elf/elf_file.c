#include "decode/elf/elf_file.h"

#include "decode/elf/decompress.h"
#include "decode/regular_file.h"
#include "decode/sorted.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#define VERSION_IS_HIDDEN 0x8000 // in a symbol's version: only old programs link to it
#define LARGEST_READ_FILE 32768
#define DWARF_REGISTER_EBP 5
#define DWARF_REGISTER_RBP 6

static bool contains(const ElfFile *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

// False when the file ends before its code does.
static bool read_segments(ElfFile *file)
{
    size_t count = 0;
    elf_getphdrnum(file->elf, &count);
    const Section *text = elf_file_section(file, ".text");
    bool is_debug_file = text && !text->bytes; // whose segments may still claim to have bytes

    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;

        if (!file->end) // not always the lowest: a vmlinux has per-CPU data at 0
            file->base = header.p_vaddr;
        file->end = MAX(file->end, header.p_vaddr + header.p_memsz);

        if (!(header.p_flags & PF_X) || !header.p_filesz || is_debug_file)
            continue;
        if (!contains(file, header.p_offset, header.p_filesz))
            return false;
        Segment segment = {
            .offset = header.p_offset,
            .address = header.p_vaddr,
            .size = header.p_filesz,
            .bytes = file->bytes + header.p_offset,
        };
        g_array_append_val(file->code, segment);
    }
    sorted_order(file->code);
    return true;
}

static void read_sections(ElfFile *file)
{
    size_t count = 0, names = 0;
    elf_getshdrnum(file->elf, &count);
    elf_getshdrstrndx(file->elf, &names);

    GElf_Shdr header;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        bool has_bytes = header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL &&
                         contains(file, header.sh_offset, header.sh_size);
        Section section = {
            .name = name ? name : "",
            .address = header.sh_addr,
            .size = header.sh_size,
            .bytes = has_bytes ? file->bytes + header.sh_offset : NULL,
            .alignment = header.sh_addralign,
            .is_executable = header.sh_flags & SHF_EXECINSTR,
            .is_compressed = header.sh_flags & SHF_COMPRESSED,
        };
        g_array_append_val(file->sections, section);
    }
}

void elf_file_make_sections(const GArray *code, GArray *sections)
{
    g_array_append_vals(sections, &(Section){.name = ""}, 1);
    for (guint i = 0; i < code->len; i++) {
        const Segment *it = &g_array_index(code, Segment, i);
        Section section = {
            .name = "", .address = it->address, .size = it->size, .bytes = it->bytes, .is_executable = true};
        g_array_append_val(sections, section);
    }
}

// The files that `perf inject --jit` writes have no segment in older versions of perf, and in some later ones
// a segment that misses the end of the code. Their .text section is right, and is what perf maps.
static void cover_text(ElfFile *file)
{
    const Section *text = elf_file_section(file, ".text");
    if (file->type != ET_DYN || !text || !text->bytes || !text->size || file->code->len > 1)
        return;
    const Segment *only = file->code->len ? &g_array_index(file->code, Segment, 0) : NULL;
    if (only && only->address <= text->address && text->address + text->size <= only->address + only->size)
        return;

    Segment segment = {.offset = (uint64_t)(text->bytes - file->bytes),
                       .address = text->address,
                       .size = text->size,
                       .bytes = text->bytes};
    g_array_set_size(file->code, 0);
    g_array_append_val(file->code, segment);
    file->end = MAX(file->end, segment.address + segment.size);
}

static void read_build_id(ElfFile *file)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    if (size <= 0)
        return;

    file->build_id.size = (uint8_t)MIN((size_t)size, sizeof file->build_id.bytes); // as perf cuts it
    memcpy(file->build_id.bytes, bytes, file->build_id.size);
}

static bool read_headers(ElfFile *file, GError **error)
{
    GElf_Ehdr header;
    if (gelf_getehdr(file->elf, &header))
        file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
    if (!file->bytes)
        return error_fail(error, "%s: not an ELF file", file->path);

    file->type = header.e_type;
    file->machine = header.e_machine;
    file->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;

    read_sections(file);
    if (!read_segments(file))
        return error_fail(error, "%s: the file is cut short within its code", file->path);
    cover_text(file);
    if (!file->sections->len)
        elf_file_make_sections(file->code, file->sections);
    read_build_id(file);
    return true;
}

static ElfFile *file_new(const char *path)
{
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        elf_version(EV_CURRENT);
        g_once_init_leave(&ready, 1);
    }

    ElfFile *file = g_atomic_rc_box_new0(ElfFile);
    file->path = g_strdup(path);
    file->code = g_array_new(false, false, sizeof(Segment));
    file->sections = g_array_new(false, false, sizeof(Section));
    g_mutex_init(&file->lock);
    return file;
}

// NULL unless the bytes unpack to an ELF file.
static ElfFile *unpack(const char *name, Bytes packed)
{
    Compression compression = decompress_recognise(packed);
    g_autoptr(GBytes) content = compression == COMPRESSION_NONE ? NULL : decompress(compression, packed, 0);
    if (!content)
        return NULL;
    return elf_file_from_memory(name, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

ElfFile *elf_file_open(const char *path, GError **error)
{
    int descriptor = regular_file_open(path, error);
    if (descriptor < 0)
        return NULL;

    g_autoptr(ElfFile) file = file_new(path);
    // A process may have only some 65,000 mappings, so small files, which can be that many, are read instead.
    bool is_small = lseek(descriptor, 0, SEEK_END) <= LARGEST_READ_FILE;
    file->elf = elf_begin(descriptor, is_small ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
    ElfFile *result = NULL;
    if (elf_kind(file->elf) == ELF_K_NONE) {
        size_t size = 0;
        const char *bytes = elf_rawfile(file->elf, &size);
        result = unpack(path, bytes_of(bytes, size));
    }
    if (!result && read_headers(file, error))
        result = elf_file_ref(file);

    elf_cntl(file->elf, ELF_C_FDDONE); // a trace can map more files than a process may keep open
    close(descriptor);
    return result;
}

ElfFile *elf_file_embedded_symbols(const ElfFile *file, GError **error)
{
    const Section *section = elf_file_section(file, ".gnu_debugdata");
    if (!section || !section->bytes)
        return NULL;

    ElfFile *embedded = unpack(file->path, elf_file_bytes(file, section));
    if (!embedded)
        error_fail(error, "%s: its .gnu_debugdata section is damaged", file->path);
    return embedded;
}

ElfFile *elf_file_from_memory(const char *name, const void *bytes, size_t size)
{
    g_autoptr(ElfFile) file = file_new(name);
    file->copy = g_memdup2(bytes, size);
    file->elf = elf_memory(file->copy, size);
    return read_headers(file, NULL) ? g_steal_pointer(&file) : NULL;
}

ElfFile *elf_file_ref(ElfFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear(void *data)
{
    ElfFile *file = data;
    dwarf_cfi_end(file->frame_rules);
    elf_end(file->elf);
    g_free(file->copy);
    g_mutex_clear(&file->lock);
    g_array_unref(file->sections);
    g_array_unref(file->code);
    g_free(file->path);
}

void elf_file_unref(ElfFile *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, clear);
}

char *elf_file_directory(const ElfFile *file)
{
    g_autofree char *real_path = realpath(file->path, NULL);
    return g_path_get_dirname(real_path ? real_path : file->path);
}

bool elf_file_is_x86(const ElfFile *file)
{
    return file->machine == EM_X86_64 || file->machine == EM_386;
}

bool elf_file_is_module(const ElfFile *file)
{
    return file->type == ET_REL && file->machine == EM_X86_64 && !file->is_32_bit &&
           elf_file_section(file, ".modinfo");
}

// By the names that the 64-bit and the 32-bit vdso give themselves.
bool elf_file_is_vdso(const ElfFile *file)
{
    Bytes names = elf_file_bytes(file, elf_file_section(file, ".dynstr"));
    while (bytes_left(&names) > 0) {
        const char *name = bytes_string(&names);
        if (g_str_equal(name, "linux-vdso.so.1") || g_str_equal(name, "linux-gate.so.1"))
            return true;
    }
    return false;
}

const Section *elf_file_section(const ElfFile *file, const char *name)
{
    for (guint i = 0; file && i < file->sections->len; i++) {
        const Section *section = &g_array_index(file->sections, Section, i);
        if (strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

Bytes elf_file_bytes(const ElfFile *file, const Section *section)
{
    Bytes bytes = bytes_of(NULL, 0);
    if (section && section->bytes)
        bytes = bytes_of(section->bytes, section->size);
    bytes.big_endian = file->is_big_endian;
    return bytes;
}

bool elf_file_has_dwarf(const ElfFile *file)
{
    const Section *units = elf_file_section(file, ".debug_info");
    if (!units)
        units = elf_file_section(file, ".zdebug_info");
    return units && units->bytes && units->size;
}

FramePointer elf_file_frame_pointer(ElfFile *file, uint64_t address)
{
    unsigned frame_register = file->machine == EM_386 ? DWARF_REGISTER_EBP : DWARF_REGISTER_RBP;
    FramePointer answer = FRAME_POINTER_UNKNOWN;

    g_mutex_lock(&file->lock);
    if (!file->frame_rules && elf_file_is_x86(file))
        file->frame_rules = dwarf_getcfi_elf(file->elf);

    Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t length;
    if (dwarf_cfi_addrframe(file->frame_rules, address, &frame) == 0 &&
        dwarf_frame_cfa(frame, &rule, &length) == 0 && length) {
        bool is_set = rule->atom == DW_OP_bregx ? rule->number == frame_register
                                                : rule->atom == DW_OP_breg0 + frame_register;
        answer = is_set ? FRAME_POINTER_SET : FRAME_POINTER_UNSET;
    }
    free(frame);
    g_mutex_unlock(&file->lock);
    return answer;
}

// The entries of a symbol or relocation section. `link` is the section that they refer to.
typedef struct {
    Elf_Data *data;
    uint32_t type, link;
} SectionTable;

static SectionTable table_at(const ElfFile *file, size_t index)
{
    Elf_Scn *section = elf_getscn(file->elf, index);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
        return (SectionTable){0};
    return (SectionTable){.data = elf_getdata(section, NULL), .type = header.sh_type, .link = header.sh_link};
}

static SectionTable table_of_type(const ElfFile *file, uint32_t type)
{
    GElf_Shdr header;
    for (size_t i = 0; i < file->sections->len; i++)
        if (gelf_getshdr(elf_getscn(file->elf, i), &header) && header.sh_type == type)
            return table_at(file, i);
    return (SectionTable){0};
}

static SymbolBinding binding_of(const GElf_Sym *entry, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (versions && gelf_getversym(versions, index, &version) && version & VERSION_IS_HIDDEN)
        return BINDING_OLD_VERSION;
    if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        return BINDING_LOCAL;
    return GELF_ST_BIND(entry->st_info) == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL;
}

void elf_file_read_symbols(ElfFile *file, uint32_t table_type, GArray *symbols)
{
    g_mutex_lock(&file->lock);
    SectionTable table = table_of_type(file, table_type);
    Elf_Data *versions = table_type == SHT_DYNSYM ? table_of_type(file, SHT_GNU_versym).data : NULL;

    uint32_t unit = 0;
    GElf_Sym entry;
    for (int i = 1; table.data && gelf_getsym(table.data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        const char *name = entry.st_name ? elf_strptr(file->elf, table.link, entry.st_name) : NULL;
        if (type == STT_FILE) // GNU ld lists the globals that it made local under a file without a name
            unit = name ? (uint32_t)i : 0;

        if (type == STT_SECTION)
            name = "";
        if (!name || type == STT_FILE || entry.st_shndx == SHN_UNDEF ||
            entry.st_shndx >= MIN(file->sections->len, SHN_LORESERVE))
            continue;

        Symbol symbol = {
            .address = entry.st_value,
            .size = entry.st_size,
            .name = name,
            .section = entry.st_shndx,
            .binding = (uint8_t)binding_of(&entry, versions, i),
            .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
            .is_label = type == STT_NOTYPE,
        };
        if (file->type == ET_REL) // its symbols count from their sections
            symbol.address += g_array_index(file->sections, Section, symbol.section).address;
        if (symbol.binding == BINDING_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
            symbol.unit = unit;
        if (symbol.is_function && file->machine == EM_ARM) // the low bit means Thumb code
            symbol.address &= ~UINT64_C(1);
        g_array_append_val(symbols, symbol);
    }
    g_mutex_unlock(&file->lock);
}

static bool read_relocation(SectionTable table, int index, GElf_Rela *relocation)
{
    if (table.type == SHT_RELA)
        return gelf_getrela(table.data, index, relocation);
    GElf_Rel plain;
    if (table.type != SHT_REL || !gelf_getrel(table.data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

void elf_file_read_slots(ElfFile *file, const Section *relocations, GArray *slots)
{
    G_STATIC_ASSERT(R_386_JMP_SLOT == R_X86_64_JUMP_SLOT && R_386_GLOB_DAT == R_X86_64_GLOB_DAT);
    uint64_t ifunc_type = file->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE;
    g_mutex_lock(&file->lock);
    SectionTable table = table_at(file, (size_t)(relocations - (const Section *)file->sections->data));
    SectionTable symbols = table_at(file, table.link);

    GElf_Rela relocation;
    for (int i = 0; read_relocation(table, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type != ifunc_type && type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
            continue;

        GotSlot slot = {.address = relocation.r_offset};
        GElf_Sym entry;
        if (type == ifunc_type)
            slot.resolver = (uint64_t)relocation.r_addend;
        else if (gelf_getsym(symbols.data, (int)GELF_R_SYM(relocation.r_info), &entry))
            slot.symbol = elf_strptr(file->elf, symbols.link, entry.st_name);
        g_array_append_val(slots, slot);
    }
    g_mutex_unlock(&file->lock);
}
