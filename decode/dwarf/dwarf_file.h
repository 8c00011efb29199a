// Opens the DWARF of an ELF file for libdw. libdw is shown only the sections that ptview needs, already
// unpacked, so it never opens a file by itself, and needs to know neither zstd nor .dwp packages.
#pragma once

#include "decode/elf/elf_file.h"

typedef enum {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_TYPES,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_COUNT,
} DebugSection;

// The unpacked content of a file's debug sections, each NULL if absent. It keeps the file open.
typedef struct {
    GBytes *content[DEBUG_SECTION_COUNT];
    bool is_split; // the sections' names end in ".dwo"
    bool is_big_endian;
} DebugSections;

// Errors have the form "PATH: cause". The caller clears `sections` in either case.
bool debug_sections_read(DebugSections *sections, ElfFile *file, bool is_split, GError **error);
void debug_sections_clear(DebugSections *sections);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DebugSections, debug_sections_clear)

// Empty for an absent section.
Bytes debug_sections_bytes(const DebugSections *sections, DebugSection section);

// The content of any one section, unpacked.
GBytes *debug_section_unpack(ElfFile *file, const Section *section, GError **error);

typedef struct {
    Dwarf *dwarf;
    DebugSections sections;
    Elf *view;     // what libdw takes for the file
    void *headers; // of the view
} DwarfFile;

// Shares the sections' content. `path` is for messages.
DwarfFile *dwarf_file_new(const DebugSections *sections, const char *path, GError **error);
// For a file that is not split off.
DwarfFile *dwarf_file_open(ElfFile *file, GError **error);
void dwarf_file_free(DwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfFile, dwarf_file_free)
