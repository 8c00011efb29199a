#include "ui/commands/dump/samples.h"

#include "model/samples/sample_selection.h"
#include "model/stacks/context_filter.h"
#include "model/text/quantity.h"

typedef struct {
    Dump *dump;
    Session *session;
    SampleSelector *selector;
    SampleReader *reader;
    InstructionReader *instructions;
    uint32_t event; // of branches and instructions

    // Of the sample that is being dumped.
    size_t number;
    bool has_heading;
    ContextFilter *filter;
    DumpRow row;
} SampleDump;

// Returns whether a line may be printed now, and prints a heading before a sample's first line.
static bool begin_line(SampleDump *state)
{
    if (!dump_is_printing(state->dump))
        return false;
    if (state->has_heading)
        return true;

    const DumpRow *row = &state->row;
    g_autoptr(GString) text = g_string_new(NULL);
    dump_describe_owner(text, row);
    if (row->time != NO_TIME)
        g_string_append_printf(text, ", %s", quantity_offset(row->time, state->session->start_time).text);
    if (row->sample->repeat > 1)
        g_string_append_printf(text, ", %s", quantity_of(row->sample->repeat, "time").text);

    table_comment(state->dump->table, "sample %zu%s", state->number, text->str);
    state->has_heading = true;
    return true;
}

static void add_row(SampleDump *state, DumpLocation at, uint8_t length)
{
    if (!context_filter_matches(state->filter, state->row.context, at.place))
        return;

    state->row.at = at;
    state->row.length = length;
    if (state->dump->kind != DUMP_SAMPLES)
        begin_line(state);
    dump_row(state->dump, &state->row);
}

static void add_branch(SampleDump *state, const SampleRange *range)
{
    size_t size;
    Binary *binary = image_binary(state->session->image, place_binary(range->source));
    const uint8_t *bytes = binary_code(binary, place_address(range->source), &size);
    Instruction branch = {0};
    if (bytes)
        instruction_read(state->instructions, bytes, size, range->mode, &branch, 1);

    state->row.kind = range->is_interrupt ? "interrupt" : dump_branch_kind(branch.class);
    state->row.target = (DumpLocation){.address = range->branch.to, .place = range->target};
    state->row.entry = &range->branch;
    add_row(state, (DumpLocation){.address = range->branch.from, .place = range->source}, branch.length);
}

static void add_instructions(SampleDump *state, const SampleRange *range)
{
    bool is_lost =
        range->fault != RANGE_VALID && range->fault != RANGE_NO_START && range->fault != RANGE_INTERRUPTED;
    if (is_lost && context_filter_matches(state->filter, range->context, NO_PLACE) && begin_line(state)) {
        table_comment(state->dump->table, "range left out because %s", range_fault_text(range->fault));
        notes_count(state->dump->request->notes, 1, "ranges left out because %s",
                    range_fault_text(range->fault));
    }

    DumpLocation at = {.address = range->address, .place = range->place};
    for (uint32_t i = 0; i < range->instruction_count; i++) {
        uint8_t length = range->instructions[i].length;
        add_row(state, at, length);
        at.address += length;
        at.place += length;
    }
}

static void dump_sample(void *data, size_t index)
{
    SampleDump *state = data;
    const Session *session = state->session;
    DumpKind kind = state->dump->kind;
    const SampleRef *ref = &g_array_index(session->recording->samples, SampleRef, index);
    const Recording *recording = state->dump->request->session->recording;
    if ((kind != DUMP_SAMPLES && !recording_sample_is_of(recording, ref, state->event)) ||
        !sample_selector_has(state->selector, ref))
        return;

    g_autoptr(SampleFlow) flow = sample_flow_read(state->reader, ref);
    g_autoptr(ContextFilter) filter =
        context_filter_new(state->dump->request->selection, session->image, flow->tree);

    state->number = index + 1;
    state->has_heading = false;
    state->filter = filter;
    state->row = (DumpRow){.time = ref->time,
                           .cpu = ref->cpu,
                           .pid = ref->pid,
                           .tid = ref->tid,
                           .comm = schedule_thread(session->schedule, flow->thread)->comm,
                           .tree = flow->tree,
                           .context = flow->context,
                           .sample = flow};

    if (kind == DUMP_SAMPLES) {
        add_row(state, (DumpLocation){.address = flow->ip, .place = flow->place}, 0);
        return;
    }
    for (size_t i = 0; i < flow->range_count; i++) {
        state->row.context = flow->ranges[i].context;
        state->row.mode = flow->ranges[i].mode;
        if (kind == DUMP_BRANCHES)
            add_branch(state, &flow->ranges[i]);
        else
            add_instructions(state, &flow->ranges[i]);
    }
}

void dump_samples(Dump *dump, uint32_t event)
{
    Session *session = dump->request->session;
    g_autoptr(SampleSelector) selector = sample_selector_new(session, dump->request->selection);
    g_autoptr(SampleReader) reader = sample_reader_new(session);
    g_autoptr(InstructionReader) instructions = instruction_reader_new();
    SampleDump state = {.dump = dump,
                        .session = session,
                        .selector = selector,
                        .reader = reader,
                        .instructions = instructions,
                        .event = event};
    dump_items(dump, session->recording->samples->len, dump_sample, &state);
}
