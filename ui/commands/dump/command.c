// `dump`: reads the options, and chooses the source of the rows.
#include "ui/cli/request.h"
#include "ui/commands/commands.h"
#include "ui/commands/dump/flow.h"
#include "ui/commands/dump/packets.h"
#include "ui/commands/dump/samples.h"

// The options that choose the kind of row come first, in the order of DumpKind.
static const Option options[] = {
    {"instructions", .help = "a row per instruction that ran; for LBR, those in the sampled ranges"},
    {"branches", .help = "a row per taken branch, from PT or LBR"},
    {"calls", .help = "a row per call, at the callee's first instruction (PT only)"},
    {"samples", .help = "a row per sample, of all events unless --event names one"},
    {"packets", .help = "a row per PT packet, of each PSB block that the selection touches"},
    {"last", "N", .help = "only the last N rows, without decoding what lies before them"},
    {"fields", "FIELDS", .help = "the columns, separated by commas:", .letter = 'F', .choice = fields_choice},
    {0},
};

// The default fields. NULL where the source has no such rows.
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

static bool read_kind(const Arguments *arguments, DumpKind *kind, GError **error)
{
    unsigned given = 0;
    for (DumpKind each = 0; each < DUMP_KIND_COUNT; each++) {
        if (arguments_has(arguments, options[each].name)) {
            *kind = each;
            given++;
        }
    }

    if (given != 1)
        return error_usage(error,
                           "dump takes one of --instructions, --branches, --calls, --samples and --packets");
    return true;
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
    if (!names)
        return true;
    g_autoptr(Fields) fields = fields_parse(names, dump.kind, error);
    return fields != NULL;
}

// Fails if the source has no rows of this kind.
static bool choose_source(const Request *request, DumpKind kind, Source *source, GError **error)
{
    const Recording *recording = request->session->recording;
    if (kind == DUMP_SAMPLES)
        return true;
    if (!session_source(request->session, request->selection, source, error))
        return false;
    if (kind != DUMP_PACKETS)
        session_note_other_sources(request->session, request->selection, request->notes);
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

static bool print_rows(Dump *dump, const Source *source, GError **error)
{
    if (!source->is_pt) {
        dump_samples(dump, source->event);
        return true;
    }
    if (dump->kind == DUMP_PACKETS)
        return dump_packets(dump, error);
    return dump_flow(dump, error);
}

static bool run(const Request *request, GError **error)
{
    g_autoptr(Hiding) hiding = hiding_new(request->selection, request->session->image);
    Dump dump = {.request = request, .hiding = hiding};
    Source source = {0};
    if (!read_options(request->arguments, &dump, error) || !choose_source(request, dump.kind, &source, error))
        return false;

    const char *names = arguments_value(request->arguments, "fields");
    if (!names)
        names = source.is_pt ? pt_fields[dump.kind] : sample_fields[dump.kind];
    g_autoptr(Fields) fields = fields_parse(names, dump.kind, error);
    if (!fields)
        return false;

    size_t count;
    const Column *columns = fields_columns(fields, &count);
    g_autoptr(Table) table = table_new(columns, count, request->json);
    dump.fields = fields;
    dump.table = table;
    dump.is_counting = dump.last > 0;
    if (!print_rows(&dump, &source, error))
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
