// libdw's dwarf_next_cfi() would only split the records. It leaves their pointers and the LSDA to its caller
// and needs libelf's lock, so the whole section is read here.
#include "decode/elf/eh_frame.h"

#include "decode/sorted.h"

#include <dwarf.h>

#define ENCODING_FORMAT 0x0f      // the bits of a DW_EH_PE_ value that give the number's size and sign
#define ENCODING_APPLICATION 0x70 // those that say what it is relative to
#define PRIMARY_OPCODE 0xc0       // the bits of a DW_CFA_ byte that are not an operand

// A section whose pointers may be relative to their own addresses.
typedef struct {
    const ElfFile *file;
    const Section *section;
} PointerSection;

static uint64_t read_number(const PointerSection *source, Bytes *bytes, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return source->file->is_32_bit ? bytes_u32(bytes) : bytes_u64(bytes);
    case DW_EH_PE_uleb128:
        return bytes_uleb(bytes);
    case DW_EH_PE_sleb128:
        return (uint64_t)bytes_sleb(bytes);
    case DW_EH_PE_udata2:
        return bytes_u16(bytes);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)bytes_u16(bytes);
    case DW_EH_PE_udata4:
        return bytes_u32(bytes);
    case DW_EH_PE_sdata4:
        return (uint64_t)bytes_i32(bytes);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return bytes_u64(bytes);
    default:
        bytes_fail(bytes);
        return 0;
    }
}

static uint64_t read_pointer(const PointerSection *source, Bytes *bytes, uint8_t encoding)
{
    if (encoding == DW_EH_PE_omit)
        return 0;

    uint64_t here = source->section->address + (uint64_t)(bytes->at - source->section->bytes);
    uint64_t value = read_number(source, bytes, encoding);
    if (value && (encoding & ENCODING_APPLICATION) == DW_EH_PE_pcrel)
        value += here;
    return source->file->is_32_bit ? (uint32_t)value : value;
}

static Bytes next_record(Bytes *records)
{
    uint64_t size = bytes_u32(records);
    if (size == UINT32_MAX)
        size = bytes_u64(records);
    return bytes_cut(records, size);
}

// What a common information entry (CIE) says about the FDEs that point to it.
typedef struct {
    uint64_t offset;
    uint8_t code_encoding, lsda_encoding;
    bool has_augmentation_data, is_signal_frame, is_valid;
} Cie;

// Each letter of the augmentation string announces a field of the augmentation data.
static void read_augmentation(const PointerSection *source, const char *augmentation, Bytes data, Cie *cie)
{
    for (; *augmentation; augmentation++) {
        if (*augmentation == 'R')
            cie->code_encoding = bytes_u8(&data);
        else if (*augmentation == 'L')
            cie->lsda_encoding = bytes_u8(&data);
        else if (*augmentation == 'P') // the personality routine
            read_pointer(source, &data, bytes_u8(&data));
        else if (*augmentation == 'S')
            cie->is_signal_frame = true;
    }
}

static Cie read_cie(const PointerSection *source, uint64_t offset)
{
    Bytes records = elf_file_bytes(source->file, source->section);
    bytes_skip(&records, offset);
    Bytes record = next_record(&records);
    bool is_cie = bytes_u32(&record) == 0;
    uint8_t version = bytes_u8(&record);
    const char *augmentation = bytes_string(&record);

    bytes_uleb(&record); // the alignment factors of code and data
    bytes_sleb(&record);
    if (version == 1) // the return address's register
        bytes_u8(&record);
    else
        bytes_uleb(&record);

    Cie cie = {
        .offset = offset, .lsda_encoding = DW_EH_PE_omit, .has_augmentation_data = *augmentation == 'z'};
    if (cie.has_augmentation_data)
        read_augmentation(source, augmentation, bytes_cut(&record, bytes_uleb(&record)), &cie);
    cie.is_valid = is_cie && !record.failed && (cie.has_augmentation_data || !*augmentation);
    return cie;
}

// Whether an FDE's call frame instructions begin with the frame already set up. At a function's entry the
// frame is as the CIE describes it, so there the first instruction advances the address.
static bool starts_inside(Bytes rules)
{
    // The dynamic linker's resolver is a whole function, but is entered with two words pushed.
    static const uint8_t resolver_offsets[] = {3 * 8, 3 * 4};
    uint8_t first = bytes_u8(&rules);
    if (first == DW_CFA_def_cfa_offset) {
        uint8_t offset = bytes_u8(&rules);
        return !memchr(resolver_offsets, offset, sizeof resolver_offsets) ||
               (bytes_u8(&rules) & PRIMARY_OPCODE) == DW_CFA_offset;
    }
    return (first & PRIMARY_OPCODE) == DW_CFA_offset || first == DW_CFA_def_cfa ||
           first == DW_CFA_def_cfa_register || first == DW_CFA_def_cfa_expression;
}

static void read_fde(const PointerSection *source, const Cie *cie, Bytes record, GArray *entries)
{
    UnwindEntry entry = {.start = read_pointer(source, &record, cie->code_encoding)};
    entry.end = entry.start + read_number(source, &record, cie->code_encoding);
    if (cie->has_augmentation_data) {
        Bytes data = bytes_cut(&record, bytes_uleb(&record));
        entry.lsda = read_pointer(source, &data, cie->lsda_encoding);
    }

    // A signal trampoline's entry begins a byte early, since unwinders look just below a return address.
    if (cie->is_signal_frame && elf_file_is_x86(source->file) && entry.start % 2)
        entry.start++;
    entry.starts_inside = !cie->is_signal_frame && starts_inside(record);
    if (!record.failed && entry.start && entry.start < entry.end)
        g_array_append_val(entries, entry);
}

GArray *eh_frame_read(const ElfFile *file)
{
    GArray *entries = g_array_new(false, false, sizeof(UnwindEntry));
    PointerSection source = {.file = file, .section = elf_file_section(file, ".eh_frame")};
    Bytes records = elf_file_bytes(file, source.section);
    Cie cie = {.offset = UINT64_MAX};

    while (bytes_left(&records)) {
        Bytes record = next_record(&records);
        uint64_t offset = (uint64_t)(record.at - source.section->bytes);
        uint32_t distance = bytes_u32(&record); // back to its CIE; 0 in a CIE itself
        if (!distance)
            continue;

        if (offset - distance != cie.offset)
            cie = read_cie(&source, offset - distance);
        if (cie.is_valid)
            read_fde(&source, &cie, record, entries);
    }
    sorted_order(entries);
    return entries;
}

static const Section *section_containing(const ElfFile *file, uint64_t address)
{
    for (guint i = 0; i < file->sections->len; i++) {
        const Section *section = &g_array_index(file->sections, Section, i);
        if (section->bytes && section->address && address - section->address < section->size)
            return section;
    }
    return NULL;
}

uint64_t eh_frame_landing_pad(const ElfFile *file, const UnwindEntry *entry, uint64_t address)
{
    PointerSection source = {.file = file, .section = section_containing(file, entry->lsda)};
    if (!source.section)
        return 0;

    Bytes bytes = elf_file_bytes(file, source.section);
    bytes_skip(&bytes, entry->lsda - source.section->address);
    uint8_t base_encoding = bytes_u8(&bytes);
    uint64_t base = entry->start;
    if (base_encoding != DW_EH_PE_omit)
        base = read_pointer(&source, &bytes, base_encoding);
    if (bytes_u8(&bytes) != DW_EH_PE_omit) // the offset of the table of types
        bytes_uleb(&bytes);

    uint8_t encoding = bytes_u8(&bytes);
    Bytes call_sites = bytes_cut(&bytes, bytes_uleb(&bytes));
    while (bytes_left(&call_sites)) {
        uint64_t start = entry->start + read_number(&source, &call_sites, encoding);
        uint64_t size = read_number(&source, &call_sites, encoding);
        uint64_t pad = read_number(&source, &call_sites, encoding);
        bytes_uleb(&call_sites); // the action
        if (address - start < size)
            return pad && !call_sites.failed ? base + pad : 0;
    }
    return 0;
}
