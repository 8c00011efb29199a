#include "decode/elf/eh_frame.h"

#include "decode/sorted.h"

#include <dwarf.h>

// A section whose pointers may be relative to their own addresses.
typedef struct {
    const ElfFile *file;
    const Section *section;
} Table;

static uint64_t read_number(const Table *table, Bytes *bytes, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return table->file->is_32_bit ? bytes_u32(bytes) : bytes_u64(bytes);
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

static uint64_t read_pointer(const Table *table, Bytes *bytes, uint8_t encoding)
{
    if (encoding == DW_EH_PE_omit)
        return 0;
    uint64_t here = table->section->address + (uint64_t)(bytes->at - table->section->bytes);
    uint64_t value = read_number(table, bytes, encoding);
    if (value && (encoding & 0x70) == DW_EH_PE_pcrel)
        value += here;
    return table->file->is_32_bit ? (uint32_t)value : value;
}

static Bytes next_record(Bytes *records)
{
    uint32_t size = bytes_u32(records);
    return bytes_cut(records, size == UINT32_MAX ? bytes_u64(records) : size);
}

// What a common information entry (CIE) says about the entries that point to it.
typedef struct {
    uint64_t offset;
    uint8_t code_encoding, handlers_encoding;
    bool has_extras, is_signal_frame, is_valid;
} Common;

static void read_extras(const Table *table, const char *letters, Bytes extras, Common *common)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->code_encoding = bytes_u8(&extras);
        else if (*letters == 'L')
            common->handlers_encoding = bytes_u8(&extras);
        else if (*letters == 'P')
            read_pointer(table, &extras, bytes_u8(&extras));
        else if (*letters == 'S')
            common->is_signal_frame = true;
    }
}

static Common read_common(const Table *table, uint64_t offset)
{
    Bytes records = elf_file_bytes(table->file, table->section);
    bytes_skip(&records, offset);
    Bytes record = next_record(&records);
    bool is_common = bytes_u32(&record) == 0;
    uint8_t version = bytes_u8(&record);
    const char *letters = bytes_string(&record);
    bytes_uleb(&record); // the factors of code and data offsets
    bytes_sleb(&record);
    if (version == 1) // the return address's register
        bytes_u8(&record);
    else
        bytes_uleb(&record);

    Common common = {.offset = offset, .handlers_encoding = DW_EH_PE_omit, .has_extras = *letters == 'z'};
    if (common.has_extras)
        read_extras(table, letters, bytes_cut(&record, bytes_uleb(&record)), &common);
    common.is_valid = is_common && !record.failed && (common.has_extras || !*letters);
    return common;
}

// At a function's entry the frame is as the CIE has it, so the first rule comes after an advance.
static bool starts_inside(Bytes rules)
{
    // The dynamic linker's resolver is a whole function, but is entered with two words pushed.
    static const uint8_t resolver_offsets[] = {3 * 8, 3 * 4};
    uint8_t first = bytes_u8(&rules);
    if (first == DW_CFA_def_cfa_offset) {
        uint8_t offset = bytes_u8(&rules);
        return !memchr(resolver_offsets, offset, sizeof resolver_offsets) ||
               (bytes_u8(&rules) & 0xc0) == DW_CFA_offset;
    }
    return (first & 0xc0) == DW_CFA_offset || first == DW_CFA_def_cfa || first == DW_CFA_def_cfa_register ||
           first == DW_CFA_def_cfa_expression;
}

static void read_entry(const Table *table, const Common *common, Bytes record, GArray *entries)
{
    UnwindEntry entry = {.start = read_pointer(table, &record, common->code_encoding)};
    entry.end = entry.start + read_number(table, &record, common->code_encoding);
    if (common->has_extras) {
        Bytes extras = bytes_cut(&record, bytes_uleb(&record));
        entry.handlers = read_pointer(table, &extras, common->handlers_encoding);
    }
    // A signal trampoline's entry begins a byte early, since unwinders look just below a return address.
    entry.start += common->is_signal_frame && elf_file_is_x86(table->file) && entry.start % 2;
    entry.starts_inside = !common->is_signal_frame && starts_inside(record);
    if (!record.failed && entry.start && entry.start < entry.end)
        g_array_append_val(entries, entry);
}

GArray *eh_frame_read(const ElfFile *file)
{
    GArray *entries = g_array_new(false, false, sizeof(UnwindEntry));
    Table table = {file, elf_file_section(file, ".eh_frame")};
    Bytes records = elf_file_bytes(file, table.section);
    Common common = {.offset = UINT64_MAX};
    while (bytes_left(&records)) {
        Bytes record = next_record(&records);
        uint64_t offset = (uint64_t)(record.at - table.section->bytes);
        uint32_t distance = bytes_u32(&record);
        if (!distance)
            continue;
        if (offset - distance != common.offset)
            common = read_common(&table, offset - distance);
        if (common.is_valid)
            read_entry(&table, &common, record, entries);
    }
    sorted_order(entries);
    return entries;
}

static const Section *section_holding(const ElfFile *file, uint64_t address)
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
    Table table = {file, section_holding(file, entry->handlers)};
    if (!table.section)
        return 0;
    Bytes bytes = elf_file_bytes(file, table.section);
    bytes_skip(&bytes, entry->handlers - table.section->address);
    uint8_t base_encoding = bytes_u8(&bytes);
    uint64_t base =
        base_encoding == DW_EH_PE_omit ? entry->start : read_pointer(&table, &bytes, base_encoding);
    if (bytes_u8(&bytes) != DW_EH_PE_omit) // the table of types
        bytes_uleb(&bytes);
    uint8_t encoding = bytes_u8(&bytes);
    Bytes calls = bytes_cut(&bytes, bytes_uleb(&bytes));
    while (bytes_left(&calls)) {
        uint64_t start = entry->start + read_number(&table, &calls, encoding);
        uint64_t size = read_number(&table, &calls, encoding);
        uint64_t pad = read_number(&table, &calls, encoding);
        bytes_uleb(&calls); // the action
        if (address - start < size)
            return pad && !calls.failed ? base + pad : 0;
    }
    return 0;
}
