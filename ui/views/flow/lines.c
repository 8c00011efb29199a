#include "ui/views/flow/lines.h"

#include <inttypes.h>
#include <string.h>

LineWriter line_writer_begin(const Stage *stage)
{
    return (LineWriter){stage->scene, stage->session, stage->sources, .reader = instruction_reader_new()};
}

void line_writer_clear(LineWriter *writer)
{
    instruction_reader_free(writer->reader);
}

static Binary *binary_of(const LineWriter *writer, Place place)
{
    return image_binary(writer->session->image, place_binary(place));
}

// The frame that holds the place, or the innermost that is inlined there. Without debug info it has only a
// name.
static SourceFrame frame_at(const LineWriter *writer, Place place, bool innermost)
{
    SourceStack stack = place_source(writer->session->image, place);
    SourceFrame frame = stack.count > 0 ? stack.frames[innermost ? stack.count - 1 : 0] : (SourceFrame){0};
    if (!innermost || stack.count < 2)
        frame.name = image_function_name(writer->session->image, place);
    return frame;
}

static void add_function(const LineWriter *writer, Line *line, const SourceFrame *frame, Place place,
                         Role role)
{
    phrase_add_name(&line->text, role, frame->name);
    const BinaryInfo *binary = binary_info(binary_of(writer, place));
    if (frame->file && frame->line)
        phrase_add(&line->text, role == ROLE_DIM ? ROLE_DIM : ROLE_SOURCE,
                   scene_format(writer->scene, "  %s:%u", file_name(frame->file), frame->line));
    else if (binary->kind != BINARY_UNMAPPED && !strstr(frame->name, binary->name))
        phrase_add(&line->text, ROLE_DIM, scene_format(writer->scene, "  %s", binary->name));
}

static void add_arrival(Line *line, const Step *step)
{
    if (step->entered && step->frame_kind == FRAME_TAIL_CALL)
        phrase_add(&line->text, ROLE_DIM, "  tail call");
    else if (step->entered && step->frame_kind == FRAME_INTERRUPT)
        phrase_add(&line->text, ROLE_WARNING, "  handler");
}

static bool needs_heading(const LineWriter *writer, const Step *step, const SourceFrame *frame)
{
    if (!writer->has_before || step_changes_frame(&writer->before, step))
        return true;
    Place before = writer->before.place;
    return strcmp(frame_at(writer, before, true).name, frame->name) != 0;
}

// Returns whether there was need of one.
static bool add_heading(const LineWriter *writer, const Step *step, int number)
{
    SourceFrame frame = frame_at(writer, step->place, true);
    if (!needs_heading(writer, step, &frame))
        return false;
    Line *line = scene_add_line(writer->scene, number);
    add_function(writer, line, &frame, step->place, ROLE_FUNCTION);
    add_arrival(line, step);
    if (place_source(writer->session->image, step->place).count > 1)
        phrase_add(&line->text, ROLE_DIM, "  inlined");
    return true;
}

// Without its indentation; NULL if the file is not there.
static const char *source_line_text(const LineWriter *writer, const SourceFrame *frame, Place place)
{
    const char *text =
        source_text_line(source_text(writer->sources, place_binary(place), frame->file), frame->line);
    return text ? g_strdelimit(g_strchug(g_string_chunk_insert(writer->scene->strings, text)), "\t", ' ')
                : NULL;
}

static void add_target(const LineWriter *writer, Line *line, Place from, Place target)
{
    const Image *image = writer->session->image;
    Place entry = image_function_entry(image, target);
    if (place_binary(target) == UNMAPPED_BINARY) {
        phrase_add(&line->text, ROLE_ERROR, scene_format(writer->scene, "0x%" PRIx64, place_address(target)));
    } else if (target != entry && entry == image_function_entry(image, from)) {
        phrase_add(&line->text, ROLE_TEXT, scene_format(writer->scene, "%" PRIx64, place_address(target)));
    } else {
        phrase_add_name(&line->text, ROLE_FUNCTION, image_function_name(image, target));
        if (target > entry)
            phrase_add(&line->text, ROLE_DIM, scene_format(writer->scene, "+0x%" PRIx64, target - entry));
    }
}

static bool is_direct_branch(InstructionClass class)
{
    return class == INSTRUCTION_CONDITIONAL || class == INSTRUCTION_JUMP || class == INSTRUCTION_CALL;
}

static void add_disassembly(const LineWriter *writer, Line *line, const Step *step, Place next)
{
    size_t size = 0;
    const uint8_t *bytes = binary_code(binary_of(writer, step->place), place_address(step->place), &size);
    Instruction instruction;
    if (!bytes || instruction_read(writer->reader, bytes, size, step->mode, &instruction, 1) == 0) {
        phrase_add(&line->text, ROLE_DIM, next != NO_PLACE ? "branch to " : "(no code)");
        if (next != NO_PLACE)
            add_target(writer, line, step->place, next);
        return;
    }
    g_autofree char *text =
        instruction_text(bytes, instruction.length, place_address(step->place), step->mode);
    bool is_direct = is_direct_branch(instruction.class);
    char *space = is_direct ? strrchr(text, ' ') : strchr(text, ' ');
    if (space)
        *space = '\0';
    phrase_add(&line->text, instruction.class == INSTRUCTION_PLAIN ? ROLE_TEXT : ROLE_BRANCH,
               scene_format(writer->scene, space ? "%-5s " : "%s", text));
    if (is_direct)
        add_target(writer, line, step->place,
                   step->place + instruction.length + (uint64_t)(int64_t)instruction.displacement);
    else if (space)
        phrase_add(&line->text, ROLE_TEXT, scene_format(writer->scene, "%s", space + 1));
    if (instruction.class == INSTRUCTION_CONDITIONAL && step->taken)
        phrase_add(&line->text, ROLE_DIM, "  taken");
    if ((instruction.class == INSTRUCTION_INDIRECT_CALL || instruction.class == INSTRUCTION_INDIRECT_JUMP) &&
        next != NO_PLACE) {
        phrase_add(&line->text, ROLE_DIM, " → ");
        add_target(writer, line, step->place, next);
    }
}

static void add_address(const LineWriter *writer, Line *line, Place place)
{
    phrase_add(&line->text, ROLE_DIM, scene_format(writer->scene, "%6" PRIx64 "  ", place_address(place)));
}

static Line *add_instruction(LineWriter *writer, const Step *step, int number, Place next)
{
    bool has_heading = add_heading(writer, step, number);
    Line *line = scene_add_line(writer->scene, number);
    add_address(writer, line, step->place);
    add_disassembly(writer, line, step, next);
    if (has_heading || !places_share_line(writer->session->image, writer->before.place, step->place)) {
        SourceFrame frame = frame_at(writer, step->place, true);
        line->source_line = frame.line;
        line->source_text = source_line_text(writer, &frame, step->place);
    }
    writer->before = *step;
    writer->has_before = true;
    return line;
}

static const char *describe_gap(const LineWriter *writer, const Step *step)
{
    Scene *scene = writer->scene;
    const char *cause = gap_cause_name(step->cause);
    const BinaryInfo *binary = binary_info(binary_of(writer, step->place));
    if (step->place == NO_PLACE)
        return scene_format(scene, "gap: %s", cause);
    if (binary->kind == BINARY_UNMAPPED)
        return scene_format(scene, "gap: nothing is mapped at 0x%" PRIx64, place_address(step->place));
    if (step->cause == GAP_MISSING_CODE && binary->kind != BINARY_ANONYMOUS && binary->status != BINARY_FOUND)
        return scene_format(scene, "gap: %s is %s", binary->name, binary_status_name(binary->status));
    if (binary_function_at(binary_of(writer, step->place), place_address(step->place)))
        return scene_format(scene, "gap: %s in %s", cause,
                            image_function_name(writer->session->image, step->place));
    return scene_format(scene, "gap: %s at %s+0x%" PRIx64, cause, binary->name, place_address(step->place));
}

static const char *describe_interrupt(const LineWriter *writer, const Step *step)
{
    if (step->place == NO_PLACE)
        return "interrupted";
    return scene_format(writer->scene, "interrupted in %s at %" PRIx64,
                        image_function_name(writer->session->image, step->place), place_address(step->place));
}

static Line *add_event(const LineWriter *writer, const Step *step, int number)
{
    Scene *scene = writer->scene;
    switch (step->kind) {
    case RUN_GAP:
        return scene_add_rule(scene, number, ROLE_ERROR, describe_gap(writer, step));
    case RUN_INTERRUPT:
        return scene_add_rule(scene, number, ROLE_WARNING, describe_interrupt(writer, step));
    case RUN_PTWRITE:
        return scene_add_rule(
            scene, number, ROLE_NUMBER,
            scene_format(scene, "ptwrite 0x%" PRIx64 " (%" PRIu64 ")", step->value, step->value));
    case RUN_TRANSACTION_BEGIN:
        return scene_add_rule(scene, number, ROLE_ACCENT, "transaction begins");
    case RUN_TRANSACTION_COMMIT:
        return scene_add_rule(scene, number, ROLE_GOOD, "transaction commits");
    default:
        return scene_add_rule(scene, number, ROLE_WARNING, "transaction aborts");
    }
}

Line *line_writer_add(LineWriter *writer, const Row *row, int number, Place next)
{
    const Step *step = &row->first;
    Line *line = step->kind == RUN_CODE ? add_instruction(writer, step, number, next)
                                        : add_event(writer, step, number);
    writer->has_before &= step->kind != RUN_GAP;
    line->is_stop = true;
    return line;
}
