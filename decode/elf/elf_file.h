// An ELF file, mapped into memory. Any thread may use it.
#pragma once

#include "decode/bytes.h"
#include "decode/elf/elf_types.h"
#include "decode/input/recording.h"

#include <elfutils/libdw.h>

struct ElfFile {
    char *path;
    BuildId build_id;
    uint16_t type, machine; // ET_ and EM_ values
    bool is_32_bit, is_big_endian;
    uint64_t base, end; // the addresses that its loadable segments span
    GArray *code;       // Segment: the executable ones that have bytes, by file offset
    GArray *sections;   // Section, by ELF index
    const uint8_t *bytes;
    size_t size;

    void *copy; // the bytes, for a file that is not mapped
    Elf *elf;
    Dwarf_CFI *frame_rules; // read at first use
    GMutex lock;            // held for calls into libelf
};

// Also unpacks a compressed file, as kernel modules often are. Errors have the form "PATH: cause".
ElfFile *elf_file_open(const char *path, GError **error);
// Copies the bytes. NULL when they are not an ELF file.
ElfFile *elf_file_from_memory(const char *name, const void *bytes, size_t size);
ElfFile *elf_file_ref(ElfFile *file);
void elf_file_unref(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_unref)

// The directory that contains the file, once links are followed. The caller frees the text.
char *elf_file_directory(const ElfFile *file);
bool elf_file_is_x86(const ElfFile *file);
// Whether it is the .ko file of an x86-64 kernel module, or the debug file of one.
bool elf_file_is_module(const ElfFile *file);
bool elf_file_is_vdso(const ElfFile *file);
// NULL when absent, also when `file` is NULL.
const Section *elf_file_section(const ElfFile *file, const char *name);
// Empty when the section is NULL or has no bytes.
Bytes elf_file_bytes(const ElfFile *file, const Section *section);
bool elf_file_has_dwarf(const ElfFile *file);
// The ELF file that .gnu_debugdata contains, with the symbols that .dynsym lacks. NULL without an error if
// there is no such section. The caller owns the result.
ElfFile *elf_file_embedded_symbols(const ElfFile *file, GError **error);

// For code without section headers: adds an empty Section, then one for each Segment of `code`.
void elf_file_make_sections(const GArray *code, GArray *sections);

FramePointer elf_file_frame_pointer(ElfFile *file, uint64_t address);

// Appends the defined symbols of the table of this type: SHT_SYMTAB or SHT_DYNSYM.
void elf_file_read_symbols(ElfFile *file, uint32_t table_type, GArray *symbols);

// What the dynamic linker stores in a slot of the global offset table.
typedef struct {
    uint64_t address;
    const char *symbol; // NULL when a resolver function (an ifunc) chooses the target
    uint64_t resolver;  // that function's address
} GotSlot;
ASSERT_SORTED_BY(GotSlot, address);

// Appends the slots that one relocation section fills with functions, in its order. For x86 only.
void elf_file_read_slots(ElfFile *file, const Section *relocations, GArray *slots);
