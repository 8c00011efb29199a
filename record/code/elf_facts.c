#include "record/code/elf_facts.h"

#include <fcntl.h>
#include <gelf.h>
#include <libiberty/demangle.h>
#include <unistd.h>

#define DEBUG_FILE_FOLDER "/usr/lib/debug/.build-id"

static Elf *only_if_elf(Elf *elf)
{
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

// The file is read and not mapped, since the traced program may truncate it.
Elf *elf_facts_open(int descriptor)
{
    elf_version(EV_CURRENT);
    return only_if_elf(elf_begin(descriptor, ELF_C_READ, NULL));
}

Elf *elf_facts_open_memory(void *image, size_t size)
{
    elf_version(EV_CURRENT);
    return only_if_elf(elf_memory(image, size));
}

static ElfId id_in_notes(Elf_Data *notes)
{
    ElfId id = {0};
    GElf_Nhdr note;
    size_t name, body;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &body)) > 0;) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            id.size = (uint8_t)MIN(note.n_descsz, sizeof id.bytes);
            memcpy(id.bytes, bytes + body, id.size);
        }
    }
    return id;
}

// Go's linker leaves the note out of the segments, and a stripped file may have no sections.
ElfId elf_facts_build_id(Elf *elf)
{
    ElfId id = {0};
    GElf_Phdr segment;
    for (int i = 0; elf && !id.size && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = id_in_notes(elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz,
                                                  segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));

    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && !id.size && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            id = id_in_notes(elf_getdata(section, NULL));
    return id;
}

char *elf_facts_id_text(const ElfId *id)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < id->size; i++)
        g_string_append_printf(text, "%02x", id->bytes[i]);
    return g_string_free(text, false);
}

ElfDetail elf_facts_detail(Elf *elf)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return DETAIL_NONE;

    ElfDetail detail = DETAIL_NONE;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (header.sh_type == SHT_SYMTAB)
            detail |= DETAIL_SYMBOLS;
        else if (name && g_str_has_suffix(name, "debug_info")) // also .zdebug_info
            detail |= DETAIL_DEBUG_INFO;
    }
    return detail;
}

// A compiler's copy of a function, such as f.isra.0, is called as the function is. A piece of one is not.
static bool is_suffix_of_copy(const char *suffix)
{
    return *suffix == '@' || (*suffix == '.' && !strstr(suffix, ".cold") && !strstr(suffix, ".part") &&
                              !strstr(suffix, ".__part"));
}

static bool is_named(const char *symbol, const char *name)
{
    if (g_str_has_prefix(symbol, name)) {
        const char *suffix = symbol + strlen(name);
        return !*suffix || is_suffix_of_copy(suffix);
    }
    if (!g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(symbol, "_R"))
        return false;

    const char *suffix = symbol + strcspn(symbol, ".@");
    g_autofree char *demangled = cplus_demangle(symbol, DMGL_AUTO);
    return demangled && g_str_equal(demangled, name) && (!*suffix || is_suffix_of_copy(suffix));
}

static void add_offset(Elf *elf, uint64_t address, GArray *offsets)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
            continue;
        uint64_t offset = address - segment.p_vaddr + segment.p_offset;
        for (guint known = 0; known < offsets->len; known++)
            if (g_array_index(offsets, uint64_t, known) == offset)
                return;
        g_array_append_val(offsets, offset);
    }
}

// The symbols are those of `named`, which is `elf` or its debug file.
static void search_symbols(Elf *elf, Elf *named, const char *name, GArray *offsets)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(named, section));) {
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            const char *text = elf_strptr(named, header.sh_link, symbol.st_name);
            if (text && is_named(text, name))
                add_offset(elf, symbol.st_value, offsets);
        }
    }
}

static void search_debug_file(Elf *elf, const char *name, GArray *offsets)
{
    ElfId id = elf_facts_build_id(elf);
    if (!id.size)
        return;
    g_autofree char *hex = elf_facts_id_text(&id);
    g_autofree char *path = g_strdup_printf(DEBUG_FILE_FOLDER "/%.2s/%s.debug", hex, hex + 2);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;

    Elf *debug = elf_facts_open(descriptor);
    if (debug)
        search_symbols(elf, debug, name, offsets);
    elf_end(debug);
    close(descriptor);
}

GArray *elf_facts_find_function(Elf *elf, const char *name)
{
    GArray *offsets = g_array_new(false, false, sizeof(uint64_t));
    if (elf)
        search_symbols(elf, elf, name, offsets);
    if (elf && offsets->len == 0)
        search_debug_file(elf, name, offsets);
    return offsets;
}
