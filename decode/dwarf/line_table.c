#include "decode/dwarf/line_table.h"

#include "decode/bytes.h"
#include "decode/intern.h"
#include "decode/sorted.h"

#include <dwarf.h>
#include <gelf.h>

// A folder or a file.
typedef struct {
    const char *name;
    uint64_t folder;
    const char *path; // set at first use
} Entry;

// The rows of contiguous code.
typedef struct {
    uint64_t start, end;
    GArray *rows;
} Sequence;

struct LineTable {
    GArray *folders, *files; // Entry. The first folder is the one in which the compiler ran.
    GArray *sequences;       // by address
};

typedef struct {
    LineTable *table;
    Elf *elf;
    CodeBounds bounds;
    bool has_long_offsets;
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
    Bytes operand_counts; // of the standard opcodes

    LineRow row;
    GArray *rows; // of the sequence so far
} Reader;

// libdw has decompressed it already.
static Bytes debug_section(Elf *elf, const char *suffix)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && g_str_has_suffix(name, suffix) ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf) {
            Bytes bytes = bytes_of(data->d_buf, data->d_size);
            bytes.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
            return bytes;
        }
    }
    return bytes_of(NULL, 0);
}

static uint64_t read_offset(const Reader *reader, Bytes *bytes)
{
    return reader->has_long_offsets ? bytes_u64(bytes) : bytes_u32(bytes);
}

static const char *read_text(const Reader *reader, Bytes *header, uint64_t form)
{
    if (form == DW_FORM_string)
        return bytes_string(header);
    Bytes strings = debug_section(reader->elf, form == DW_FORM_strp ? "debug_str" : "debug_line_str");
    bytes_skip(&strings, read_offset(reader, header));
    return bytes_string(&strings);
}

// Gives 0 for a form that holds no small number.
static uint64_t read_number(Bytes *header, uint64_t form)
{
    switch (form) {
    case DW_FORM_udata:
        return bytes_uleb(header);
    case DW_FORM_data1:
        return bytes_u8(header);
    case DW_FORM_data2:
        return bytes_u16(header);
    case DW_FORM_data4:
        return bytes_u32(header);
    case DW_FORM_data8:
        return bytes_u64(header);
    case DW_FORM_data16:
    case DW_FORM_block:
        bytes_skip(header, form == DW_FORM_block ? bytes_uleb(header) : 16);
        return 0;
    default:
        bytes_fail(header);
        return 0;
    }
}

// From version 5 on, a list of folders or files first describes its own fields.
static void read_described_entries(const Reader *reader, Bytes *header, GArray *entries)
{
    uint8_t field_count = bytes_u8(header);
    Bytes description = *header;
    for (int i = 0; i < 2 * field_count; i++)
        bytes_uleb(header);
    for (uint64_t left = bytes_uleb(header); left && field_count && !header->failed; left--) {
        Entry entry = {.name = ""};
        Bytes fields = description;
        for (int i = 0; i < field_count; i++) {
            uint64_t content = bytes_uleb(&fields), form = bytes_uleb(&fields);
            bool is_text = form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp;
            const char *text = is_text ? read_text(reader, header, form) : "";
            uint64_t number = is_text ? 0 : read_number(header, form);
            entry.name = content == DW_LNCT_path ? text : entry.name;
            entry.folder = content == DW_LNCT_directory_index ? number : entry.folder;
        }
        g_array_append_val(entries, entry);
    }
}

// Before version 5, the lists leave out entry 0.
static void read_plain_entries(LineTable *table, Bytes *header, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Entry entry = {.name = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute))};
    entry.name = entry.name ? entry.name : "";
    do
        g_array_append_val(table->folders, entry);
    while (*(entry.name = bytes_string(header)));

    g_array_append_val(table->files, entry);
    while (*(entry.name = bytes_string(header))) {
        entry.folder = bytes_uleb(header);
        bytes_uleb(header); // the file's time and size
        bytes_uleb(header);
        g_array_append_val(table->files, entry);
    }
}

// Gives the program that follows the header.
static Bytes read_header(Reader *reader, Bytes bytes, Dwarf_Die *unit)
{
    uint32_t size = bytes_u32(&bytes);
    reader->has_long_offsets = size == UINT32_MAX;
    Bytes program = bytes_cut(&bytes, reader->has_long_offsets ? bytes_u64(&bytes) : size);
    uint16_t version = bytes_u16(&program);
    bytes_skip(&program, version >= 5 ? 2 : 0); // the sizes of addresses and segments
    Bytes header = bytes_cut(&program, read_offset(reader, &program));
    reader->address_step = bytes_u8(&header);
    bytes_skip(&header, version >= 4 ? 2 : 1); // operations per instruction; whether rows are statements
    reader->line_base = (int8_t)bytes_u8(&header);
    reader->line_range = bytes_u8(&header);
    reader->first_special = bytes_u8(&header);
    reader->operand_counts = bytes_cut(&header, reader->first_special - 1U);
    if (header.failed || !reader->line_range || version > 5)
        return bytes_of(NULL, 0);
    if (version < 5) {
        read_plain_entries(reader->table, &header, unit);
    } else {
        read_described_entries(reader, &header, reader->table->folders);
        read_described_entries(reader, &header, reader->table->files);
    }
    return program;
}

static void begin_sequence(Reader *reader)
{
    reader->row = (LineRow){.file = 1, .line = 1};
    reader->rows = g_array_new(false, false, sizeof(LineRow));
}

static void add_row(Reader *reader)
{
    g_array_append_val(reader->rows, reader->row);
    reader->row.discriminator = 0;
}

static void end_sequence(Reader *reader)
{
    GArray *rows = reader->rows;
    Sequence sequence = {rows->len ? g_array_index(rows, LineRow, 0).address : 0, reader->row.address, rows};
    if (sequence.start >= reader->bounds.start && sequence.start < MIN(sequence.end, reader->bounds.end))
        g_array_append_val(reader->table->sequences, sequence);
    else
        g_array_unref(rows);
    begin_sequence(reader);
}

static void run_extended(Reader *reader, Bytes operation)
{
    uint8_t opcode = bytes_u8(&operation);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(reader);
    else if (opcode == DW_LNE_set_address)
        reader->row.address = bytes_left(&operation) == 8 ? bytes_u64(&operation) : bytes_u32(&operation);
    else if (opcode == DW_LNE_set_discriminator)
        reader->row.discriminator = (uint32_t)bytes_uleb(&operation);
}

static void advance(Reader *reader, uint64_t steps)
{
    reader->row.address += steps * reader->address_step;
}

static void run_standard(Reader *reader, uint8_t opcode, Bytes *program)
{
    switch (opcode) {
    case DW_LNS_copy:
        add_row(reader);
        break;
    case DW_LNS_advance_pc:
        advance(reader, bytes_uleb(program));
        break;
    case DW_LNS_const_add_pc:
        advance(reader, (255U - reader->first_special) / reader->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        reader->row.address += bytes_u16(program);
        break;
    case DW_LNS_advance_line:
        reader->row.line += (uint32_t)bytes_sleb(program);
        break;
    case DW_LNS_set_file:
        reader->row.file = (uint32_t)bytes_uleb(program);
        break;
    default: {
        Bytes count = bytes_slice(reader->operand_counts, opcode - 1U, 1);
        for (uint8_t left = bytes_u8(&count); left; left--)
            bytes_uleb(program);
    }
    }
}

static void run_program(Reader *reader, Bytes program)
{
    begin_sequence(reader);
    while (bytes_left(&program)) {
        uint8_t opcode = bytes_u8(&program);
        if (opcode == 0) {
            run_extended(reader, bytes_cut(&program, bytes_uleb(&program)));
        } else if (opcode < reader->first_special) {
            run_standard(reader, opcode, &program);
        } else {
            int steps = opcode - reader->first_special;
            advance(reader, (uint64_t)(steps / reader->line_range));
            reader->row.line += (uint32_t)(reader->line_base + steps % reader->line_range);
            add_row(reader);
        }
    }
    g_array_unref(reader->rows);
}

LineTable *line_table_read(Dwarf_Die *unit, CodeBounds bounds)
{
    LineTable *table = g_new(LineTable, 1);
    table->folders = g_array_new(false, false, sizeof(Entry));
    table->files = g_array_new(false, false, sizeof(Entry));
    table->sequences = g_array_new(false, false, sizeof(Sequence));
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return table;
    Reader reader = {.table = table, .elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu)), .bounds = bounds};
    Bytes bytes = debug_section(reader.elf, "debug_line");
    bytes_skip(&bytes, offset);
    run_program(&reader, read_header(&reader, bytes, unit));
    sorted_order(table->sequences);
    return table;
}

void line_table_free(LineTable *table)
{
    if (!table)
        return;
    for (guint i = 0; i < table->sequences->len; i++)
        g_array_unref(g_array_index(table->sequences, Sequence, i).rows);
    g_array_unref(table->sequences);
    g_array_unref(table->files);
    g_array_unref(table->folders);
    g_free(table);
}

const LineRow *line_table_row(const LineTable *table, uint64_t address)
{
    const Sequence *sequence = sorted_holder(table->sequences, address);
    return sequence ? sorted_floor(sequence->rows, address) : NULL;
}

static const char *folder_name(const LineTable *table, uint64_t index)
{
    return index < table->folders->len ? g_array_index(table->folders, Entry, index).name : "";
}

const char *line_table_file(LineTable *table, uint64_t index)
{
    Entry *file = index < table->files->len ? &g_array_index(table->files, Entry, index) : NULL;
    if (!file || !*file->name)
        return NULL;
    if (!file->path) {
        const char *folder = g_path_is_absolute(file->name) ? "" : folder_name(table, file->folder);
        bool is_whole = g_path_is_absolute(file->name) || g_path_is_absolute(folder) || file->folder == 0;
        g_autofree char *path =
            g_build_filename(is_whole ? "" : folder_name(table, 0), folder, file->name, NULL);
        file->path = intern(path);
    }
    return file->path;
}
