#include "ui/commands/dump/fields.h"

#include "decode/binary/debug_info.h"
#include "model/session/context_pattern.h"
#include "model/stacks/frames.h"
#include "ui/cli/output.h"

#include <string.h>

#define CACHED_TEXTS 16384 // a power of two
#define MAX_BYTES 16       // shown of a packet; only padding and damage are longer
#define MAX_INDENT 32      // levels

// The kinds of row that have a field.
enum {
    FOR_BRANCHES = 1 << DUMP_BRANCHES,
    FOR_CALLS = 1 << DUMP_CALLS,
    FOR_SAMPLES = 1 << DUMP_SAMPLES,
    FOR_PACKETS = 1 << DUMP_PACKETS,
    FOR_CODE = 1 << DUMP_INSTRUCTIONS | FOR_BRANCHES | FOR_CALLS | FOR_SAMPLES,
};

typedef struct {
    DumpLocation at;
    Revision revision;
    char *text;
} CachedText;

// What a field's printer works with.
typedef struct {
    Table *table;
    const Session *session;
    const DumpRow *row;
    Hiding *hiding;
    bool indents;      // function names by their depth
    GString *text;     // scratch
    CachedText *texts; // by address, since disassembly costs more than all other fields
} FieldPrinter;

typedef struct {
    const char *name, *meaning;
    unsigned kinds; // FOR_*
    void (*print)(const FieldPrinter *printer);
    bool is_number, needs_stacks;
} Field;

struct Fields {
    DumpKind kind;
    GPtrArray *chosen; // const Field *
    GArray *columns;   // Column
    GString *text;
    CachedText *texts;
};

static Binary *binary_at(const FieldPrinter *printer, Place place)
{
    return image_binary(printer->session->image, place_binary(place));
}

static void print_address_if(const FieldPrinter *printer, bool known, uint64_t address)
{
    if (known)
        table_address(printer->table, address);
    else
        table_null(printer->table);
}

static const char *function_name(const FieldPrinter *printer, Place place)
{
    return place == NO_PLACE ? NULL : image_function_name(printer->session->image, place);
}

static void print_position(const FieldPrinter *printer)
{
    g_autofree char *text = printer->row->position ? position_format(*printer->row->position) : NULL;
    table_text(printer->table, text);
}

static void print_time(const FieldPrinter *printer)
{
    table_time(printer->table, printer->row->time, printer->session->start_time);
}

static void print_cpu(const FieldPrinter *printer)
{
    table_id(printer->table, printer->row->cpu);
}

static void print_pid(const FieldPrinter *printer)
{
    table_id(printer->table, printer->row->pid);
}

static void print_tid(const FieldPrinter *printer)
{
    table_id(printer->table, printer->row->tid);
}

static void print_comm(const FieldPrinter *printer)
{
    table_text(printer->table, printer->row->comm);
}

static void print_ip(const FieldPrinter *printer)
{
    print_address_if(printer, printer->row->at.address != 0, printer->row->at.address);
}

static void print_binary(const FieldPrinter *printer)
{
    Place place = printer->row->at.place;
    table_text(printer->table,
               place_binary(place) == UNMAPPED_BINARY ? NULL : binary_info(binary_at(printer, place))->name);
}

static void print_address(const FieldPrinter *printer)
{
    Place place = printer->row->at.place;
    print_address_if(printer, place_binary(place) != UNMAPPED_BINARY, place_address(place));
}

static uint32_t row_depth(const DumpRow *row)
{
    return row->tree->contexts[row->context].depth;
}

static void print_function(const FieldPrinter *printer)
{
    const char *name = function_name(printer, printer->row->at.place);
    if (name && printer->indents) {
        size_t levels = CLAMP(row_depth(printer->row), 1, MAX_INDENT) - 1;
        name = output_indent(printer->text, 2 * levels, name);
    }
    table_text(printer->table, name);
}

static void print_source(const FieldPrinter *printer)
{
    Place place = printer->row->at.place;
    SourceStack source = debug_info_stack(binary_at(printer, place), place_address(place));
    const SourceFrame *frame = source.count > 0 ? &source.frames[source.count - 1] : NULL;
    if (!frame || !frame->file) {
        table_null(printer->table);
        return;
    }

    g_string_printf(printer->text, "%s:%u", frame->file, frame->line);
    table_text(printer->table, printer->text->str);
}

// NULL when the row's instruction is not known.
static const uint8_t *instruction_bytes(const FieldPrinter *printer)
{
    if (printer->row->length == 0)
        return NULL;

    size_t size;
    Place place = printer->row->at.place;
    return binary_revised_code(binary_at(printer, place), printer->row->revision, place_address(place),
                               &size);
}

static void print_instruction(const FieldPrinter *printer)
{
    const DumpRow *row = printer->row;
    CachedText *cached = &printer->texts[row->at.address % CACHED_TEXTS];
    if (!cached->text || cached->at.address != row->at.address || cached->at.place != row->at.place ||
        cached->revision != row->revision) {
        const uint8_t *bytes = instruction_bytes(printer);
        g_free(cached->text);
        *cached = (CachedText){.at = row->at, .revision = row->revision};
        if (bytes)
            cached->text = instruction_text(bytes, row->length, row->at.address, row->mode);
    }
    table_text(printer->table, cached->text);
}

static void print_bytes(const FieldPrinter *printer)
{
    const PacketText *packet = printer->row->packet;
    const uint8_t *bytes = packet ? packet->bytes : instruction_bytes(printer);
    size_t size = packet ? MIN(packet->size, MAX_BYTES) : printer->row->length;

    g_string_truncate(printer->text, 0);
    for (size_t i = 0; bytes && i < size; i++)
        g_string_append_printf(printer->text, "%02x", bytes[i]);
    table_text(printer->table, bytes ? printer->text->str : NULL);
}

static void print_depth(const FieldPrinter *printer)
{
    table_id(printer->table, row_depth(printer->row));
}

static void print_stack(const FieldPrinter *printer)
{
    const DumpRow *row = printer->row;
    g_autoptr(GArray) frames =
        frames_of_stack(printer->session->image, row->tree, row->context, row->at.place);
    hiding_apply(printer->hiding, frames);

    g_string_truncate(printer->text, 0);
    for (guint i = 0; i < frames->len; i++)
        context_pattern_append_name(g_string_append(printer->text, i > 0 ? ";" : ""),
                                    g_array_index(frames, Frame, i).name);
    table_text(printer->table, printer->text->str);
}

static void print_kind(const FieldPrinter *printer)
{
    table_text(printer->table, printer->row->kind);
}

static void print_to(const FieldPrinter *printer)
{
    print_address_if(printer, printer->row->target.address != 0, printer->row->target.address);
}

static void print_to_function(const FieldPrinter *printer)
{
    table_text(printer->table, function_name(printer, printer->row->target.place));
}

static void print_mispredicted(const FieldPrinter *printer)
{
    const BranchEntry *entry = printer->row->entry;
    if (entry && (entry->mispredicted || entry->predicted))
        table_flag(printer->table, entry->mispredicted);
    else
        table_null(printer->table);
}

static void print_cycles(const FieldPrinter *printer)
{
    const BranchEntry *entry = printer->row->entry;
    table_id(printer->table, entry && entry->cycles > 0 ? entry->cycles : NO_ID);
}

static void print_event(const FieldPrinter *printer)
{
    table_text(
        printer->table,
        g_array_index(printer->session->recording->events, Event, printer->row->sample->ref->event).name);
}

static void print_period(const FieldPrinter *printer)
{
    table_count_if(printer->table, printer->row->sample->period > 0, printer->row->sample->period);
}

static void print_repeat(const FieldPrinter *printer)
{
    table_count(printer->table, printer->row->sample->repeat);
}

static void print_branches(const FieldPrinter *printer)
{
    table_count(printer->table, printer->row->sample->range_count);
}

static void print_stream(const FieldPrinter *printer)
{
    table_id(printer->table, printer->row->stream);
}

static void print_offset(const FieldPrinter *printer)
{
    table_address(printer->table, printer->row->packet->offset);
}

static void print_size(const FieldPrinter *printer)
{
    table_id(printer->table, (int64_t)printer->row->packet->size);
}

static void print_packet(const FieldPrinter *printer)
{
    table_text(printer->table, printer->row->packet->name);
}

static void print_payload(const FieldPrinter *printer)
{
    table_text(printer->table, printer->row->packet->payload);
}

static const Field all_fields[] = {
    {"position", "of the instruction, for --from and --to", FOR_CODE & ~FOR_SAMPLES, .print = print_position},
    {"time", "from the start; in JSON time_ns, perf's own", FOR_CODE, print_time, .is_number = true},
    {"cpu", "the CPU", FOR_CODE | FOR_PACKETS, print_cpu, .is_number = true},
    {"pid", "the process", FOR_CODE | FOR_PACKETS, print_pid, .is_number = true},
    {"tid", "the thread", FOR_CODE | FOR_PACKETS, print_tid, .is_number = true},
    {"comm", "the thread's name", FOR_CODE, .print = print_comm},
    {"ip", "the address at run time", FOR_CODE, .print = print_ip},
    {"binary", "the file that contains the code", FOR_CODE, .print = print_binary},
    {"address", "the address in that file, as objdump shows it", FOR_CODE, .print = print_address},
    {"function", "the function that contains the code", FOR_CODE, .print = print_function},
    {"source", "FILE:LINE", FOR_CODE, .print = print_source},
    {"instruction", "in Intel syntax", FOR_CODE & ~FOR_SAMPLES, .print = print_instruction},
    {"bytes", "of the instruction or packet, at most 16", (FOR_CODE & ~FOR_SAMPLES) | FOR_PACKETS,
     .print = print_bytes},
    {"depth", "of the call stack", FOR_CODE, print_depth, .is_number = true, .needs_stacks = true},
    {"stack", "as --context takes it", FOR_CODE, print_stack, .needs_stacks = true},
    {"kind", "of branch or call", FOR_BRANCHES | FOR_CALLS, .print = print_kind},
    {"to", "a branch's target", FOR_BRANCHES, .print = print_to},
    {"to_function", "the function that contains that target", FOR_BRANCHES, .print = print_to_function},
    {"mispredicted", "of an LBR branch", FOR_BRANCHES, .print = print_mispredicted},
    {"cycles", "since the LBR branch before", FOR_BRANCHES, print_cycles, .is_number = true},
    {"event", "a sample's event", FOR_SAMPLES, .print = print_event},
    {"period", "how many events it stands for", FOR_SAMPLES, print_period, .is_number = true},
    {"repeat", "how many equal samples it stands for", FOR_SAMPLES, print_repeat, .is_number = true},
    {"branches", "how many branches it contains", FOR_SAMPLES, print_branches, .is_number = true},
    {"stream", "a packet's trace buffer", FOR_PACKETS, print_stream, .is_number = true},
    {"offset", "its place there", FOR_PACKETS, print_offset, .is_number = true},
    {"size", "its bytes", FOR_PACKETS, print_size, .is_number = true},
    {"packet", "its name", FOR_PACKETS, .print = print_packet},
    {"payload", "what it carries", FOR_PACKETS, .print = print_payload},
};

const char *fields_choice(size_t index, const char **meaning)
{
    if (index >= G_N_ELEMENTS(all_fields))
        return NULL;
    *meaning = all_fields[index].meaning;
    return all_fields[index].name;
}

static const Field *find_field(const char *name, DumpKind kind, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Field *field = all_fields; field < all_fields + G_N_ELEMENTS(all_fields); field++) {
        if (!(field->kinds & 1U << kind))
            continue;
        if (strcmp(field->name, name) == 0)
            return field;
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", field->name);
    }

    error_usage(error, "these rows have no field '%s'; choose from %s", name, names->str);
    return NULL;
}

static void column_clear(void *column)
{
    g_free((char *)((Column *)column)->heading);
}

Fields *fields_parse(const char *names, DumpKind kind, GError **error)
{
    g_autoptr(Fields) fields = g_new(Fields, 1);
    *fields = (Fields){.kind = kind,
                       .chosen = g_ptr_array_new(),
                       .columns = g_array_new(false, false, sizeof(Column)),
                       .text = g_string_new(NULL),
                       .texts = g_new0(CachedText, CACHED_TEXTS)};
    g_array_set_clear_func(fields->columns, column_clear);

    g_autofree char *copy = g_strdup(names);
    for (char *rest = copy; rest;) {
        const Field *field = find_field(g_strstrip(strsep(&rest, ",")), kind, error);
        if (!field)
            return NULL;
        if (g_ptr_array_find(fields->chosen, field, NULL))
            continue;

        Column column = {.key = field->print == print_time ? "time_ns" : field->name,
                         .heading = g_ascii_strup(field->name, -1),
                         .is_number = field->is_number};
        g_ptr_array_add(fields->chosen, (Field *)field);
        g_array_append_val(fields->columns, column);
    }
    return g_steal_pointer(&fields);
}

void fields_free(Fields *fields)
{
    if (!fields)
        return;

    for (size_t i = 0; i < CACHED_TEXTS; i++)
        g_free(fields->texts[i].text);
    g_free(fields->texts);
    g_string_free(fields->text, true);
    g_array_unref(fields->columns);
    g_ptr_array_unref(fields->chosen);
    g_free(fields);
}

const Column *fields_columns(const Fields *fields, size_t *count)
{
    *count = fields->columns->len;
    return (const Column *)fields->columns->data;
}

bool fields_need_stacks(const Fields *fields)
{
    for (guint i = 0; i < fields->chosen->len; i++)
        if (((const Field *)fields->chosen->pdata[i])->needs_stacks)
            return true;
    return false;
}

void fields_print(Fields *fields, const Request *request, Hiding *hiding, Table *table, const DumpRow *row)
{
    FieldPrinter printer = {
        .table = table,
        .session = request->session,
        .row = row,
        .hiding = hiding,
        .indents = fields->kind == DUMP_CALLS && !request->json && fields->chosen->len > 1,
        .text = fields->text,
        .texts = fields->texts,
    };
    for (guint i = 0; i < fields->chosen->len; i++)
        ((const Field *)fields->chosen->pdata[i])->print(&printer);
}
