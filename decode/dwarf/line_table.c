#include "decode/dwarf/line_table.h"

#include "decode/bytes.h"
#include "decode/intern.h"
#include "decode/sorted.h"

#include <dwarf.h>
#include <gelf.h>

// An entry of the header's list of directories or of files.
typedef struct {
    const char *name;
    uint64_t directory; // of a file: an index into the directories
    const char *path;   // set at first use
} PathEntry;

// The rows of contiguous code.
typedef struct {
    uint64_t start, end;
    GArray *rows; // LineRow, by address
} Sequence;
ASSERT_SORTED_BY(Sequence, start);
ASSERT_SORTED_BY(LineRow, address);

struct LineTable {
    GArray *directories, *files; // PathEntry. The first directory is the one in which the compiler ran.
    GArray *sequences;           // Sequence, by address
};

// The state machine that runs a line number program (DWARF 5, section 6.2).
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
} LineMachine;

// The content of the section whose name ends in `suffix`. The view that libdw reads has it unpacked.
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

static uint64_t read_offset(const LineMachine *machine, Bytes *bytes)
{
    return machine->has_long_offsets ? bytes_u64(bytes) : bytes_u32(bytes);
}

static const char *read_text(const LineMachine *machine, Bytes *header, uint64_t form)
{
    if (form == DW_FORM_string)
        return bytes_string(header);

    Bytes strings = debug_section(machine->elf, form == DW_FORM_strp ? "debug_str" : "debug_line_str");
    bytes_skip(&strings, read_offset(machine, header));
    return bytes_string(&strings);
}

// Steps over a value, and gives it if it is a number of at most 64 bits, or else 0.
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
        bytes_skip(header, 16);
        return 0;
    case DW_FORM_block:
        bytes_skip(header, bytes_uleb(header));
        return 0;
    default:
        bytes_fail(header);
        return 0;
    }
}

// From version 5 on, a list of directories or files first describes its own fields.
static void read_described_entries(const LineMachine *machine, Bytes *header, GArray *entries)
{
    uint8_t field_count = bytes_u8(header);
    Bytes description = *header;
    for (int i = 0; i < 2 * field_count; i++)
        bytes_uleb(header);

    for (uint64_t left = bytes_uleb(header); left && field_count && !header->failed; left--) {
        PathEntry entry = {.name = ""};
        Bytes fields = description;
        for (int i = 0; i < field_count; i++) {
            uint64_t content = bytes_uleb(&fields), form = bytes_uleb(&fields);
            bool is_text = form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp;
            const char *text = is_text ? read_text(machine, header, form) : "";
            uint64_t number = is_text ? 0 : read_number(header, form);
            if (content == DW_LNCT_path)
                entry.name = text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = number;
        }
        g_array_append_val(entries, entry);
    }
}

// Before version 5, the lists leave out entry 0.
static void read_plain_entries(LineTable *table, Bytes *header, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *build_directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    PathEntry entry = {.name = build_directory ? build_directory : ""};
    do {
        g_array_append_val(table->directories, entry);
        entry.name = bytes_string(header);
    } while (*entry.name);

    g_array_append_val(table->files, entry);
    for (entry.name = bytes_string(header); *entry.name; entry.name = bytes_string(header)) {
        entry.directory = bytes_uleb(header);
        bytes_uleb(header); // the file's time and size
        bytes_uleb(header);
        g_array_append_val(table->files, entry);
    }
}

// Gives the program that follows the header.
static Bytes read_header(LineMachine *machine, Bytes bytes, Dwarf_Die *unit)
{
    uint32_t size = bytes_u32(&bytes);
    machine->has_long_offsets = size == UINT32_MAX;
    Bytes program = bytes_cut(&bytes, machine->has_long_offsets ? bytes_u64(&bytes) : size);

    uint16_t version = bytes_u16(&program);
    bytes_skip(&program, version >= 5 ? 2 : 0); // the sizes of addresses and segments
    Bytes header = bytes_cut(&program, read_offset(machine, &program));

    machine->address_step = bytes_u8(&header);
    bytes_skip(&header, version >= 4 ? 2 : 1); // operations per instruction; whether rows are statements
    machine->line_base = (int8_t)bytes_u8(&header);
    machine->line_range = bytes_u8(&header);
    machine->first_special = bytes_u8(&header);
    machine->operand_counts = bytes_cut(&header, machine->first_special - 1U);

    if (header.failed || !machine->line_range || version > 5)
        return bytes_of(NULL, 0);

    if (version < 5) {
        read_plain_entries(machine->table, &header, unit);
    } else {
        read_described_entries(machine, &header, machine->table->directories);
        read_described_entries(machine, &header, machine->table->files);
    }
    return program;
}

static void begin_sequence(LineMachine *machine)
{
    machine->row = (LineRow){.file = 1, .line = 1};
    machine->rows = g_array_new(false, false, sizeof(LineRow));
}

static void add_row(LineMachine *machine)
{
    g_array_append_val(machine->rows, machine->row);
    machine->row.discriminator = 0;
}

static void end_sequence(LineMachine *machine)
{
    GArray *rows = machine->rows;
    Sequence sequence = {.start = rows->len ? g_array_index(rows, LineRow, 0).address : 0,
                         .end = machine->row.address,
                         .rows = rows};
    if (sequence.start >= machine->bounds.start && sequence.start < MIN(sequence.end, machine->bounds.end))
        g_array_append_val(machine->table->sequences, sequence);
    else
        g_array_unref(rows);
    begin_sequence(machine);
}

static void run_extended(LineMachine *machine, Bytes operation)
{
    uint8_t opcode = bytes_u8(&operation);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = bytes_left(&operation) == 8 ? bytes_u64(&operation) : bytes_u32(&operation);
    else if (opcode == DW_LNE_set_discriminator)
        machine->row.discriminator = (uint32_t)bytes_uleb(&operation);
}

static void advance(LineMachine *machine, uint64_t steps)
{
    machine->row.address += steps * machine->address_step;
}

static void run_standard(LineMachine *machine, uint8_t opcode, Bytes *program)
{
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, bytes_uleb(program));
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (255U - machine->first_special) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += bytes_u16(program);
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)bytes_sleb(program);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)bytes_uleb(program);
        break;
    default: {
        Bytes count = bytes_slice(machine->operand_counts, opcode - 1U, 1);
        for (uint8_t left = bytes_u8(&count); left; left--)
            bytes_uleb(program);
    }
    }
}

static void run_program(LineMachine *machine, Bytes program)
{
    begin_sequence(machine);
    while (bytes_left(&program)) {
        uint8_t opcode = bytes_u8(&program);
        if (opcode == 0) {
            run_extended(machine, bytes_cut(&program, bytes_uleb(&program)));
        } else if (opcode < machine->first_special) {
            run_standard(machine, opcode, &program);
        } else {
            int steps = opcode - machine->first_special;
            advance(machine, (uint64_t)(steps / machine->line_range));
            machine->row.line += (uint32_t)(machine->line_base + steps % machine->line_range);
            add_row(machine);
        }
    }
    g_array_unref(machine->rows);
}

LineTable *line_table_read(Dwarf_Die *unit, CodeBounds bounds)
{
    LineTable *table = g_new(LineTable, 1);
    table->directories = g_array_new(false, false, sizeof(PathEntry));
    table->files = g_array_new(false, false, sizeof(PathEntry));
    table->sequences = g_array_new(false, false, sizeof(Sequence));

    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return table;

    LineMachine machine = {
        .table = table, .elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu)), .bounds = bounds};
    Bytes bytes = debug_section(machine.elf, "debug_line");
    bytes_skip(&bytes, offset);
    run_program(&machine, read_header(&machine, bytes, unit));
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
    g_array_unref(table->directories);
    g_free(table);
}

const LineRow *line_table_row(const LineTable *table, uint64_t address)
{
    const Sequence *sequence = sorted_containing(table->sequences, address);
    return sequence ? sorted_floor(sequence->rows, address) : NULL;
}

static const char *directory_name(const LineTable *table, uint64_t index)
{
    return index < table->directories->len ? g_array_index(table->directories, PathEntry, index).name : "";
}

const char *line_table_file(LineTable *table, uint64_t index)
{
    PathEntry *file = index < table->files->len ? &g_array_index(table->files, PathEntry, index) : NULL;
    if (!file || !*file->name)
        return NULL;

    if (!file->path) {
        const char *directory = g_path_is_absolute(file->name) ? "" : directory_name(table, file->directory);
        bool is_whole =
            g_path_is_absolute(file->name) || g_path_is_absolute(directory) || file->directory == 0;
        g_autofree char *path =
            g_build_filename(is_whole ? "" : directory_name(table, 0), directory, file->name, NULL);
        file->path = intern(path);
    }
    return file->path;
}
