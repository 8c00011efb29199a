#include "ui/views/counters/annotation.h"

#include "model/counters/function_list.h"
#include "model/counters/line_counts.h"
#include "model/stacks/overloads.h"
#include "model/text/quantity.h"
#include "ui/views/text/code_text.h"

#include <inttypes.h>

enum {
    MAX_PROBES = 2,         // named in an instruction's row
    MAX_LINES_BETWEEN = 40, // a longer stretch of source without code is left out
};

typedef struct {
    Annotation *annotation;
    CodeWriter code;
    Binary *binary;
    SourceTexts *sources;
    GArray *first_rows;   // size_t: each instruction's code row. Its targets' rows follow that row.
    GHashTable *headings; // SourceCopy * -> the source row of its heading
} AnnotationBuilder;

static CodeRow *code_at(const Annotation *annotation, size_t row)
{
    return &g_array_index(annotation->code, CodeRow, row);
}

static bool is_indirect(InstructionClass class)
{
    return class == INSTRUCTION_INDIRECT_CALL || class == INSTRUCTION_INDIRECT_JUMP;
}

static void add_code_row(const AnnotationBuilder *builder, CodeRow *row)
{
    row->source_row = NO_ROW;

    const Function *function = NULL;
    if (row->target != NO_PLACE && place_binary(row->target) == place_binary(row->place))
        function = binary_function_at(builder->binary, place_address(row->target));
    if (function && function_is_counted(function))
        row->target_function = image_function_entry(builder->code.image, row->target);

    g_array_append_vals(builder->annotation->code, row, 1);
}

static void add_targets(const AnnotationBuilder *builder, const InstructionCount *counted)
{
    for (const BranchTargetCount *target = counted->targets;
         target < counted->targets + counted->target_count; target++) {
        CodeRow row = {
            .place = counted->place, .target = target->place, .count = target->count, .is_target = true};
        styled_text_add(&row.text, ROLE_DIM, "          → ");
        code_add_target(builder->code, &row.text, counted->place, target->place);
        styled_text_add(&row.notes, ROLE_NUMBER,
                        styled_text_format(builder->code.strings, "%s",
                                           quantity_percent(target->count, counted->taken).text));
        add_code_row(builder, &row);
    }
}

static void add_instruction(const AnnotationBuilder *builder, const InstructionCount *counted,
                            ExecutionMode mode)
{
    Instruction instruction = counted->instruction;
    CodeRow row = {.place = counted->place, .count = counted->count};
    code_add_address(builder->code, &row.text, counted->place);
    code_add_instruction(builder->code, &row.text, counted->place, 0, instruction, mode);
    row.target = code_direct_target(counted->place, instruction);

    if (instruction.class == INSTRUCTION_CONDITIONAL && counted->count > 0) {
        Quantity share = quantity_percent(MIN(counted->taken, counted->count), counted->count);
        styled_text_add(&row.notes, ROLE_DIM, "taken ");
        styled_text_add(&row.notes, ROLE_NUMBER, styled_text_format(builder->code.strings, "%s", share.text));
    }

    if (counted->probe_count > 0) {
        row.probes = code_list_probes(builder->code, counted->probes, counted->probe_count, MAX_PROBES);
        row.all_probes = code_list_probes(builder->code, counted->probes, counted->probe_count, SIZE_MAX);
        builder->annotation->has_probes = true;
    }

    size_t first_row = builder->annotation->code->len;
    g_array_append_val(builder->first_rows, first_row);
    add_code_row(builder, &row);
    if (is_indirect(instruction.class))
        add_targets(builder, counted);
}

static void add_heading(const AnnotationBuilder *builder, SourceStack stack)
{
    const SourceFrame *frame = &stack.frames[stack.count - 1];
    SourceRow row = {.code_row = NO_ROW};
    styled_text_add_name(&row.text, ROLE_FUNCTION, frame->name);
    if (frame->file)
        styled_text_add_detail(
            &row.text, ROLE_SOURCE,
            styled_text_format(builder->code.strings, "  %s", code_file_name(frame->file)));
    if (stack.count > 1)
        styled_text_add_detail(
            &row.text, ROLE_DIM,
            styled_text_format(builder->code.strings, "  inlined at %s:%u", frame[-1].name, frame[-1].line));
    g_array_append_val(builder->annotation->source, row);
}

static void add_line(const AnnotationBuilder *builder, const SourceText *text, uint32_t line, size_t code_row)
{
    SourceRow row = {.line = line, .code_row = code_row};
    if (source_text_line(text, line)) {
        g_autofree char *expanded = code_expand_tabs(source_text_line(text, line));
        styled_text_add(&row.text, code_row == NO_ROW ? ROLE_DIM : ROLE_TEXT,
                        g_string_chunk_insert(builder->code.strings, expanded));
    }
    g_array_append_val(builder->annotation->source, row);
}

// Lists a copy's lines from its declaration on. Without the source file, only the lines with code are listed.
static void add_copy(const AnnotationBuilder *builder, const SourceCopy *copy)
{
    const SourceFrame *frame = &copy->stack.frames[copy->stack.count - 1];
    const SourceText *text = source_text(builder->sources, binary_info(builder->binary)->id, frame->file);
    if (!text)
        builder->annotation->lacks_source = true;

    g_hash_table_insert(builder->headings, (void *)copy, GUINT_TO_POINTER(builder->annotation->source->len));
    add_heading(builder, copy->stack);

    uint32_t next = frame->declaration_line;
    for (guint i = 0; i < copy->lines->len; i++) {
        CountedLine counted = g_array_index(copy->lines, CountedLine, i);
        if (text && next > 0 && next <= counted.line && counted.line - next <= MAX_LINES_BETWEEN)
            for (; next < counted.line; next++)
                add_line(builder, text, next, NO_ROW);

        add_line(builder, text, counted.line,
                 g_array_index(builder->first_rows, size_t, counted.instruction));
        next = counted.line + 1;
    }
}

// The source row of a line that the copy has code for.
static size_t find_source_row(const AnnotationBuilder *builder, const SourceCopy *copy, uint32_t line)
{
    size_t row = GPOINTER_TO_UINT(g_hash_table_lookup(builder->headings, copy));
    while (annotation_source(builder->annotation, row)->line != line)
        row++;
    return row;
}

// Lists the source, and points each code row at its line.
static void add_source(const AnnotationBuilder *builder, const FunctionCounts *function)
{
    g_autoptr(LineCounts) lines = line_counts_new(builder->binary, function);
    for (guint i = 0; i < lines->copies->len; i++)
        add_copy(builder, lines->copies->pdata[i]);

    const Annotation *annotation = builder->annotation;
    size_t instructions = 0;
    for (size_t index = 0; index < annotation->code->len; index++) {
        CodeRow *row = code_at(annotation, index);
        if (!row->is_target)
            instructions++;

        SourceStack stack = debug_info_stack(builder->binary, place_address(row->place));
        if (stack.count > 1)
            row->inlined = stack.frames[stack.count - 1].name;

        const SourceCopy *owner = lines->owners->pdata[instructions - 1];
        if (owner)
            row->source_row = find_source_row(builder, owner, stack.frames[stack.count - 1].line);
    }
}

// The context with this rank, or ALL_CONTEXTS. Also records the choice in the annotation.
static ContextId choose_context(Annotation *annotation, BinaryCounts *counts, int rank)
{
    annotation->contexts = binary_counts_contexts(counts, annotation->function, NO_PLACE);

    // The choices form a ring: ALL_RANKS, then each rank.
    int choices = (int)annotation->contexts->len + 1;
    annotation->context_rank = ((rank + 1) % choices + choices) % choices - 1;
    if (annotation->context_rank == ALL_RANKS)
        return ALL_CONTEXTS;

    ContextId context = g_array_index(annotation->contexts, ContextCount, annotation->context_rank).context;
    g_autofree char *callers = annotation_describe_context(counts, context, annotation->function, true);
    annotation->callers = g_string_chunk_insert(annotation->strings, callers);
    return context;
}

Annotation *annotation_new(BinaryCounts *counts, const Image *image, SourceTexts *sources, Place function,
                           int context_rank)
{
    Annotation *annotation = g_new(Annotation, 1);
    *annotation = (Annotation){
        .strings = g_string_chunk_new(4096),
        .function = function,
        .name = overload_label(image, function),
        .code = g_array_new(false, false, sizeof(CodeRow)),
        .source = g_array_new(false, false, sizeof(SourceRow)),
    };

    ContextId context = choose_context(annotation, counts, context_rank);
    g_autoptr(FunctionCounts) counted = binary_counts_of_function(counts, function, context);
    annotation->coverage = counted->coverage;
    annotation->highest = counted->highest;

    g_autoptr(GArray) first_rows = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GHashTable) headings = g_hash_table_new(NULL, NULL);
    AnnotationBuilder builder = {
        .annotation = annotation,
        .code = {.image = image, .strings = annotation->strings},
        .binary = image_binary(image, place_binary(function)),
        .sources = sources,
        .first_rows = first_rows,
        .headings = headings,
    };
    for (size_t i = 0; i < counted->instructions->len; i++)
        add_instruction(&builder, &g_array_index(counted->instructions, InstructionCount, i), counted->mode);
    add_source(&builder, counted);
    return annotation;
}

void annotation_free(Annotation *annotation)
{
    if (!annotation)

        return;
    g_string_chunk_free(annotation->strings);
    g_array_unref(annotation->code);
    g_array_unref(annotation->source);
    g_array_unref(annotation->contexts);
    g_free(annotation);
}

size_t annotation_find(const Annotation *annotation, Place place)
{
    for (size_t row = 0; row < annotation->code->len; row++)
        if (annotation_code(annotation, row)->place == place)
            return row;
    return NO_ROW;
}

size_t annotation_hottest(const Annotation *annotation, const char *inlined)
{
    size_t best = 0;
    bool is_best_inlined = false;
    for (size_t i = 0; i < annotation->code->len; i++) {
        const CodeRow *row = annotation_code(annotation, i);
        bool is_inlined = inlined && g_strcmp0(row->inlined, inlined) == 0;
        bool ran_more = row->count > annotation_code(annotation, best)->count;
        if ((is_inlined && !is_best_inlined) || (is_inlined == is_best_inlined && ran_more)) {
            best = i;
            is_best_inlined = is_inlined;
        }
    }
    return best;
}

char *annotation_describe_context(BinaryCounts *counts, ContextId context, Place place, bool with_addresses)
{
    g_autoptr(GArray) stack = binary_counts_stack(counts, context, place);

    GString *text = g_string_new(NULL);
    for (size_t i = stack->len; i-- > 0;) {
        const Frame *frame = &g_array_index(stack, Frame, i);
        g_string_append_printf(text, "%s%s", text->len ? " ← " : "", frame->name);
        if (frame->line > 0 && i + 1 < stack->len)
            g_string_append_printf(text, ":%u", frame->line);
        if (with_addresses && frame->place != place && !(frame->marks & MARK_INLINED))
            g_string_append_printf(text, " at %" PRIx64, place_address(frame->place));
    }
    return g_string_free(text, false);
}
