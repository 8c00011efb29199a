#include "ui/commands/dump/dump.h"

#include "ui/cli/request.h"
#include "ui/commands/dump/fields.h"

// The first ones are in the order of DumpKind.
static const Option options[] = {
    {"instructions", .help = "a row per instruction that ran; for LBR, those in the sampled ranges"},
    {"branches", .help = "a row per taken branch, from PT or LBR"},
    {"calls", .help = "a row per call, at the callee's first instruction (PT only)"},
    {"samples", .help = "a row per sample, of all events unless --event names one"},
    {"packets", .help = "a row per PT packet, of each PSB block that the selection touches"},
    {"last", "N", .help = "only the last N rows, without decoding what lies before them"},
    {"fields", "FIELDS", "the columns, separated by commas:", 'F', fields_choice},
    {0},
};

static const char *const pt_fields[DUMP_KIND_COUNT] = {
    [DUMP_INSTRUCTIONS] = "position,time,ip,function,instruction",
    [DUMP_BRANCHES] = "position,time,kind,ip,function,to,to_function",
    [DUMP_CALLS] = "position,time,depth,kind,function",
    [DUMP_PACKETS] = "offset,size,packet,payload",
};

static const char *const sample_fields[DUMP_KIND_COUNT] = {
    [DUMP_INSTRUCTIONS] = "ip,function,instruction",
    [DUMP_BRANCHES] = "kind,ip,function,to,to_function,mispredicted,cycles",
    [DUMP_SAMPLES] = "time,cpu,pid,tid,comm,event,branches,ip,stack",
};

void dump_row(Dump *dump, const DumpRow *row)
{
    if (dump->is_counting)
        dump->counted++;
    else if (dump->to_skip > 0)
        dump->to_skip--;
    else
        fields_print(dump->fields, dump, row);
}

bool dump_is_printing(const Dump *dump)
{
    return !dump->is_counting && dump->to_skip == 0;
}

bool dump_wants_more(const Dump *dump)
{
    return dump->is_counting ? dump->counted < dump->last : !table_has_failed(dump->table);
}

void dump_start_printing(Dump *dump)
{
    dump->is_counting = false;
    dump->to_skip = dump->counted - MIN(dump->counted, dump->last);
}

void dump_items(Dump *dump, size_t count, void (*dump_item)(void *data, size_t index), void *data)
{
    size_t first = dump->is_counting ? count : 0;
    while (first > 0 && dump_wants_more(dump))
        dump_item(data, --first);
    dump_start_printing(dump);
    progress_begin(dump->request->progress, "printing", count - first);
    for (size_t index = first; index < count && dump_wants_more(dump); index++) {
        dump_item(data, index);
        progress_advance(dump->request->progress, 1);
    }
}

void dump_describe_owner(GString *text, const DumpRow *row)
{
    if (row->comm)
        g_string_append_printf(text, ", %s", row->comm);
    if (row->pid != NO_ID)
        g_string_append_printf(text, ", pid %d", row->pid);
    if (row->tid != NO_ID)
        g_string_append_printf(text, ", tid %d", row->tid);
    if (row->cpu != NO_ID)
        g_string_append_printf(text, ", CPU %d", row->cpu);
}

const char *dump_branch_kind(InstructionClass class)
{
    static const char *const kinds[] = {
        [INSTRUCTION_CONDITIONAL] = "conditional",     [INSTRUCTION_JUMP] = "jump",
        [INSTRUCTION_INDIRECT_JUMP] = "indirect-jump", [INSTRUCTION_CALL] = "call",
        [INSTRUCTION_INDIRECT_CALL] = "indirect-call", [INSTRUCTION_RETURN] = "return",
        [INSTRUCTION_FAR_CALL] = "far-call",           [INSTRUCTION_FAR_RETURN] = "far-return",
        [INSTRUCTION_FAR_JUMP] = "far-jump",           [INSTRUCTION_PTWRITE] = NULL,
    };
    return kinds[class];
}

static bool read_kind(const Arguments *arguments, DumpKind *kind, GError **error)
{
    unsigned given = 0;
    for (DumpKind each = 0; each < DUMP_KIND_COUNT; each++) {
        if (arguments_has(arguments, options[each].name)) {
            *kind = each;
            given++;
        }
    }
    return given == 1 ||
           error_usage(error,
                       "dump takes one of --instructions, --branches, --calls, --samples and --packets");
}

static bool read_options(const Arguments *arguments, Dump *dump, GError **error)
{
    return read_kind(arguments, &dump->kind, error) &&
           arguments_number(arguments, "last", UINT64_MAX, &dump->last, error);
}

static bool check(const Arguments *arguments, GError **error)
{
    Dump dump = {0};
    if (!read_options(arguments, &dump, error))
        return false;
    const char *names = arguments_value(arguments, "fields");
    g_autoptr(Fields) fields = names ? fields_parse(names, dump.kind, error) : NULL;
    return !names || fields;
}

// Fails if the source has no rows of this kind.
static bool choose_source(const Request *request, DumpKind kind, Source *source, GError **error)
{
    const Recording *recording = request->session->recording;
    if (kind == DUMP_SAMPLES)
        return true;
    if (!session_source(request->session, request->selection, source, error))
        return false;
    if (source->is_pt)
        return true;
    const Event *event = &g_array_index(recording->events, Event, source->event);
    if (!sample_fields[kind])
        return error_fail(error, "--%s needs Intel PT, and event %s of %s has samples; try --samples",
                          options[kind].name, event->name, recording->path);
    if (!event->has_branches || event->branches_are_stack)
        return error_fail(
            error, "--%s needs PT or a history of branches, and event %s of %s has neither; try --samples",
            options[kind].name, event->name, recording->path);
    return true;
}

static bool run(const Request *request, GError **error)
{
    Dump dump = {.request = request};
    Source source = {0};
    if (!read_options(request->arguments, &dump, error) || !choose_source(request, dump.kind, &source, error))
        return false;
    const char *names = arguments_value(request->arguments, "fields");
    g_autoptr(Fields) fields =
        fields_parse(names ? names : (source.is_pt ? pt_fields : sample_fields)[dump.kind], dump.kind, error);
    if (!fields)
        return false;
    size_t count;
    const Column *columns = fields_columns(fields, &count);
    g_autoptr(Table) table = table_new(columns, count, request->json);
    dump.fields = fields;
    dump.table = table;
    dump.is_counting = dump.last > 0;
    if (!source.is_pt)
        dump_samples(&dump, source.event);
    else if (!(dump.kind == DUMP_PACKETS ? dump_packets : dump_flow)(&dump, error))
        return false;
    return request_finish_table(request, table, error);
}

const Command dump_command = {
    .name = "dump",
    .synopsis = "--instructions|--branches|--calls|--samples|--packets",
    .summary = "list instructions, branches, calls, samples or packets",
    .details = "Lists what ran, thread after thread, or the samples by time. Lines that are not rows, such "
               "as headings, gaps and PTWRITEs, start with #.",
    .options = options,
    .has_json = true,
    .check = check,
    .run = run,
};
