#include "ui/views/flow/lines.h"

#include "model/session/thread_name.h"
#include "model/text/quantity.h"
#include "ui/shell/label.h"

#include <inttypes.h>
#include <string.h>

#define MAX_PROBES 2 // that are listed beside an instruction

LineWriter line_writer_begin(const StepperContext *shared)
{
    return (LineWriter){
        .snapshot = shared->snapshot,
        .session = shared->session,
        .sources = shared->sources,
        .probes = shared->probes,
        .code = {.image = shared->session->image, .strings = shared->snapshot->strings},
        .reader = instruction_reader_new(),
    };
}

void line_writer_clear(LineWriter *writer)
{
    instruction_reader_free(writer->reader);
}

static Binary *binary_of(const LineWriter *writer, Place place)
{
    return image_binary(writer->session->image, place_binary(place));
}

// The function that contains the place, or the innermost one that is inlined there. Without debug info, the
// frame has only a name.
static SourceFrame frame_at(const LineWriter *writer, Place place, bool innermost)
{
    SourceStack stack = place_source(writer->session->image, place);
    SourceFrame frame = stack.count > 0 ? stack.frames[innermost ? stack.count - 1 : 0] : (SourceFrame){0};
    if (!innermost || stack.count < 2)
        frame.name = image_function_name(writer->session->image, place);
    return frame;
}

static void add_function(const LineWriter *writer, FlowLine *line, const SourceFrame *frame, Place place,
                         Role role)
{
    styled_text_add_name(&line->text, role, frame->name);

    const BinaryInfo *binary = binary_info(binary_of(writer, place));
    if (frame->file && frame->line)
        styled_text_add_detail(
            &line->text, role == ROLE_DIM ? ROLE_DIM : ROLE_SOURCE,
            snapshot_format(writer->snapshot, "  %s:%u", code_file_name(frame->file), frame->line));
    else if (binary->kind != BINARY_UNMAPPED && !strstr(frame->name, binary->name))
        styled_text_add_detail(&line->text, ROLE_DIM,
                               snapshot_format(writer->snapshot, "  %s", binary->name));
}

static void add_entry_note(FlowLine *line, const Step *step)
{
    if (step->entered && step->frame_kind == FRAME_TAIL_CALL)
        styled_text_add(&line->text, ROLE_DIM, "  tail call");
    else if (step->entered && step->frame_kind == FRAME_INTERRUPT)
        styled_text_add(&line->text, ROLE_WARNING, "  handler");
}

static bool needs_heading(const LineWriter *writer, const Step *step, const SourceFrame *frame)
{
    if (!writer->has_before || step_changes_frame(&writer->before, step))
        return true;

    // A stub has a heading of its own only where its instructions are shown.
    Place before = writer->before.place;
    if (writer->snapshot->granularity == GRANULARITY_LINE && !frame->file)
        return false;
    return strcmp(frame_at(writer, before, true).name, frame->name) != 0;
}

// Adds a line that names the step's function, if that has changed. Returns whether it did.
static bool add_heading(const LineWriter *writer, const Step *step, int number)
{
    SourceFrame frame = frame_at(writer, step->place, true);
    if (!needs_heading(writer, step, &frame))
        return false;

    FlowLine *line = snapshot_add_line(writer->snapshot, number);
    add_function(writer, line, &frame, step->place, ROLE_FUNCTION);
    add_entry_note(line, step);
    if (place_source(writer->session->image, step->place).count > 1)
        styled_text_add(&line->text, ROLE_DIM, "  inlined");
    return true;
}

// The frame's source line without its indentation; NULL if the file is not there.
static const char *source_line_text(const LineWriter *writer, const SourceFrame *frame, Place place)
{
    const char *text =
        source_text_line(source_text(writer->sources, place_binary(place), frame->file), frame->line);
    if (!text)
        return NULL;

    char *copy = g_string_chunk_insert(writer->snapshot->strings, text);
    return g_strdelimit(g_strchug(copy), "\t", ' ');
}

static void add_disassembly(const LineWriter *writer, FlowLine *line, const Step *step, Place next)
{
    size_t size = 0;
    const uint8_t *bytes = binary_revised_code(binary_of(writer, step->place), step->revision,
                                               place_address(step->place), &size);
    Instruction instruction;
    if (!bytes || instruction_read(writer->reader, bytes, size, step->mode, &instruction, 1) == 0) {
        styled_text_add(&line->text, ROLE_DIM, next != NO_PLACE ? "branch to " : "(no code)");
        if (next != NO_PLACE)
            code_add_target(writer->code, &line->text, step->place, next);
        return;
    }

    code_add_instruction(writer->code, &line->text, step->place, step->revision, instruction, step->mode);
    if (instruction.class == INSTRUCTION_CONDITIONAL && step->taken)
        styled_text_add_detail(&line->text, ROLE_DIM, "  taken");
    if ((instruction.class == INSTRUCTION_INDIRECT_CALL || instruction.class == INSTRUCTION_INDIRECT_JUMP) &&
        next != NO_PLACE) {
        styled_text_add(&line->text, ROLE_DIM, " → ");
        code_add_target(writer->code, &line->text, step->place, next);
    }
}

// A damaged table counts as none here; the Counters view says what is wrong with it.
static const ProbeTable *probes_of(const LineWriter *writer, Binary *binary)
{
    ProbeTable *table;
    if (!g_hash_table_lookup_extended(writer->probes, binary, NULL, (void **)&table)) {
        table = probe_table_read(binary, NULL);
        g_hash_table_insert(writer->probes, binary, table);
    }
    return table;
}

static void add_probes(const LineWriter *writer, FlowLine *line, Place place)
{
    const ProbeTable *table = probes_of(writer, binary_of(writer, place));
    size_t count = 0;
    const Probe *probes =
        table ? probe_table_between(table, place_address(place), place_address(place), &count) : NULL;
    if (count > 0)
        styled_text_add(&line->text, ROLE_NUMBER,
                        snapshot_format(writer->snapshot, "  probe %s",
                                        code_list_probes(writer->code, probes, count, MAX_PROBES)));
}

static FlowLine *add_instruction(LineWriter *writer, const Step *step, int number, Place next)
{
    bool has_heading = add_heading(writer, step, number);
    FlowLine *line = snapshot_add_line(writer->snapshot, number);
    code_add_address(writer->code, &line->text, step->place);
    add_disassembly(writer, line, step, next);
    add_probes(writer, line, step->place);

    if (has_heading || !places_share_line(writer->session->image, writer->before.place, step->place)) {
        SourceFrame frame = frame_at(writer, step->place, true);
        line->source_line = frame.line;
        line->source_text = source_line_text(writer, &frame, step->place);
    }

    writer->before = *step;
    writer->has_before = true;
    return line;
}

static const char *count_instructions(const LineWriter *writer, const Row *row)
{
    return snapshot_format(writer->snapshot, "%s", quantity_of(row->instructions, "instruction").text);
}

static FlowLine *add_source_line(const LineWriter *writer, const Row *row, int number)
{
    add_heading(writer, &row->first, number);
    FlowLine *line = snapshot_add_line(writer->snapshot, number);
    SourceFrame frame = frame_at(writer, row->first.place, true);
    const char *text = source_line_text(writer, &frame, row->first.place);

    if (frame.line)
        styled_text_add(&line->text, ROLE_SOURCE, snapshot_format(writer->snapshot, "%6u  ", frame.line));
    else
        code_add_address(writer->code, &line->text, row->first.place);
    if (text) {
        styled_text_add(&line->text, ROLE_TEXT, text);
        return line;
    }

    // Without the source, the row's last instruction says most: it is the call or the branch, if there is
    // one.
    if (row->instructions > 1)
        styled_text_add(
            &line->figures, ROLE_DIM,
            snapshot_format(writer->snapshot, "%s instr", quantity_count(row->instructions).text));
    add_disassembly(writer, line, row->instructions > 0 ? &row->last : &row->first, NO_PLACE);
    return line;
}

static FlowLine *add_call(const LineWriter *writer, const Row *row, int number)
{
    FlowLine *line = snapshot_add_line(writer->snapshot, number);
    const Step *step = &row->first;
    SourceFrame frame = frame_at(writer, step->place, false);

    line->depth = step->depth;
    styled_text_add(&line->text, ROLE_DIM, step->entered ? "→ " : "… ");
    add_function(writer, line, &frame, step->place, step->entered ? ROLE_FUNCTION : ROLE_DIM);
    add_entry_note(line, step);

    styled_text_add(&line->figures, ROLE_NUMBER,
                    snapshot_format(writer->snapshot, "%4s%s", quantity_count(row->instructions).text,
                                    row->is_cut ? "+" : ""));
    styled_text_add(&line->figures, ROLE_DIM, " instr");

    if (step->time != NO_TIME)
        line->time = snapshot_format(writer->snapshot, "%s",
                                     label_time(writer->session, step->time, TIME_RESOLUTION_NS).text);
    return line;
}

// One line for all that ran in hidden code, named by the function in which that began.
static FlowLine *add_hidden(const LineWriter *writer, const Row *row, int number)
{
    FlowLine *line = snapshot_add_line(writer->snapshot, number);
    if (writer->snapshot->granularity == GRANULARITY_CALL)
        line->depth = row->first.depth;

    styled_text_add(&line->text, ROLE_DIM, row->first.entered ? "→ " : "… ");
    styled_text_add_name(&line->text, ROLE_DIM,
                         image_callee_name(writer->session->image, row->first.function));
    styled_text_add_detail(&line->text, ROLE_DIM,
                           snapshot_format(writer->snapshot, "  %s%s hidden", count_instructions(writer, row),
                                           row->is_cut ? " or more" : ""));
    return line;
}

static const char *describe_gap(const LineWriter *writer, const Step *step)
{
    FlowSnapshot *snapshot = writer->snapshot;
    const char *cause = gap_cause_name(step->cause);
    const BinaryInfo *binary = binary_info(binary_of(writer, step->place));
    if (step->place == NO_PLACE)
        return snapshot_format(snapshot, "gap: %s", cause);
    if (binary->kind == BINARY_UNMAPPED)
        return snapshot_format(snapshot, "gap: nothing is mapped at 0x%" PRIx64, place_address(step->place));
    if (step->cause == GAP_MISSING_CODE && binary->kind != BINARY_ANONYMOUS && binary->status != BINARY_FOUND)
        return snapshot_format(snapshot, "gap: %s is %s", binary->name, binary_status_name(binary->status));
    if (binary_function_at(binary_of(writer, step->place), place_address(step->place)))
        return snapshot_format(snapshot, "gap: %s in %s", cause,
                               image_function_name(writer->session->image, step->place));
    return snapshot_format(snapshot, "gap: %s at %s+0x%" PRIx64, cause, binary->name,
                           place_address(step->place));
}

static const char *describe_interrupts(const LineWriter *writer, const Row *row)
{
    Place place = row->last.place;
    if (row->events > 1)
        return snapshot_format(writer->snapshot, "interrupted %s times", quantity_count(row->events).text);
    if (place == NO_PLACE)
        return "interrupted";
    return snapshot_format(writer->snapshot, "interrupted in %s at %" PRIx64,
                           image_function_name(writer->session->image, place), place_address(place));
}

static const char *describe_exec(const LineWriter *writer, const Step *step)
{
    uint32_t thread = schedule_execution(writer->session->schedule, step->point.execution)->thread;
    const char *name = thread_name_from_exec(writer->session, thread, step->time);
    return name ? snapshot_format(writer->snapshot, "exec of %s", name) : "exec";
}

static FlowLine *add_event(const LineWriter *writer, const Row *row, int number)
{
    const Step *step = &row->first;
    FlowSnapshot *snapshot = writer->snapshot;
    switch (step->kind) {
    case RUN_GAP:
        return snapshot_add_rule(snapshot, number, ROLE_ERROR, describe_gap(writer, step));
    case RUN_INTERRUPT:
        return snapshot_add_rule(snapshot, number, ROLE_WARNING, describe_interrupts(writer, row));
    case RUN_PTWRITE:
        return snapshot_add_rule(
            snapshot, number, ROLE_NUMBER,
            snapshot_format(snapshot, "ptwrite 0x%" PRIx64 " (%" PRIu64 ")", step->value, step->value));
    case RUN_EXEC:
        return snapshot_add_rule(snapshot, number, ROLE_ACCENT, describe_exec(writer, step));
    case RUN_TRANSACTION_BEGIN:
        return snapshot_add_rule(snapshot, number, ROLE_ACCENT, "transaction begins");
    case RUN_TRANSACTION_COMMIT:
        return snapshot_add_rule(snapshot, number, ROLE_GOOD, "transaction commits");
    default:
        return snapshot_add_rule(snapshot, number, ROLE_WARNING, "transaction aborts");
    }
}

static FlowLine *add_fold(const LineWriter *writer, const Row *row, int number)
{
    FlowSnapshot *snapshot = writer->snapshot;
    FlowLine *line = snapshot_add_line(snapshot, number);
    styled_text_add(&line->text, ROLE_ACCENT,
                    snapshot_format(snapshot, "× %s", quantity_count(row->iterations).text));
    if (row->is_open)
        styled_text_add(&line->text, ROLE_WARNING, " or more: step here to count");
    else
        styled_text_add(&line->text, ROLE_DIM,
                        snapshot_format(snapshot, "  %s folded", count_instructions(writer, row)));
    return line;
}

FlowLine *line_writer_add(LineWriter *writer, const Row *row, int number, Place next)
{
    FlowLine *line;
    if (row->iterations > 0) {
        line = add_fold(writer, row, number);
    } else if (row->first.kind != RUN_CODE) {
        line = add_event(writer, row, number);
        writer->has_before &= row->first.kind != RUN_GAP;
    } else if (row->first.is_hidden) {
        line = add_hidden(writer, row, number);
        writer->has_before = false;
    } else if (writer->snapshot->granularity == GRANULARITY_INSTRUCTION) {
        line = add_instruction(writer, &row->first, number, next);
    } else {
        if (writer->snapshot->granularity == GRANULARITY_LINE)
            line = add_source_line(writer, row, number);
        else
            line = add_call(writer, row, number);
        writer->before = row->last;
        writer->has_before = true;
    }

    line->is_stop = true;
    return line;
}

FlowLine *line_writer_add_interrupted(LineWriter *writer, const Step *step, int number)
{
    bool has_line =
        writer->snapshot->granularity == GRANULARITY_LINE && frame_at(writer, step->place, true).line > 0;
    FlowLine *line;
    if (has_line)
        line = add_source_line(writer, &(Row){.first = *step}, number);
    else
        line = add_instruction(writer, step, number, NO_PLACE);

    line->is_stop = true;
    return line;
}
