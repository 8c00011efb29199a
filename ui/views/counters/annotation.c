#include "ui/views/counters/annotation.h"

#include "decode/binary/debug_info.h"
#include "model/text/quantity.h"
#include "ui/views/text/code_text.h"

#include <inttypes.h>

enum {
    MOST_PROBES = 2,
    MOST_LINES_SHOWN_BETWEEN = 40, // more without code than this are left out
};

// The lines of one copy of a function that lie in one file.
typedef struct {
    SourceStack stack;   // of its first instruction
    GHashTable *hottest; // line -> 1 + the code row that stands for it
    GHashTable *rows;    // line -> its source row, once they are listed
} Copy;

typedef struct {
    Annotation *annotation;
    CodeWriter code;
    Binary *binary;
    SourceTexts *sources;
    GHashTable *copies; // Copy, by its file and the calls that it is inlined at
    GPtrArray *order;   // the same
} Builder;

static CodeRow *code_at(const Annotation *annotation, size_t row)
{
    return &g_array_index(annotation->code, CodeRow, row);
}

static bool is_indirect(InstructionClass class)
{
    return class == INSTRUCTION_INDIRECT_CALL || class == INSTRUCTION_INDIRECT_JUMP;
}

static void add_code_row(const Builder *builder, CodeRow *row)
{
    row->source_row = NO_ROW;
    bool is_near = row->target != NO_PLACE && place_binary(row->target) == place_binary(row->place);
    const Function *function =
        is_near ? binary_function_at(builder->binary, place_address(row->target)) : NULL;
    if (function && function_is_counted(function))
        row->target_function = image_function_entry(builder->code.image, row->target);
    g_array_append_vals(builder->annotation->code, row, 1);
}

static void add_targets(const Builder *builder, const InstructionCount *counted)
{
    for (const TargetCount *target = counted->targets; target < counted->targets + counted->target_count;
         target++) {
        CodeRow row = {counted->place, target->place, target->count, .is_target = true};
        styled_text_add(&row.text, ROLE_DIM, "          → ");
        code_add_target(builder->code, &row.text, counted->place, target->place);
        styled_text_add(&row.notes, ROLE_NUMBER,
                        styled_text_format(builder->code.strings, "%s",
                                           quantity_percent(target->count, counted->taken).text));
        add_code_row(builder, &row);
    }
}

static void add_instruction(const Builder *builder, const InstructionCount *counted, ExecutionMode mode)
{
    Instruction instruction = counted->instruction;
    CodeRow row = {counted->place, .count = counted->count};
    code_add_address(builder->code, &row.text, counted->place);
    code_add_instruction(builder->code, &row.text, counted->place, instruction, mode);
    row.target = code_direct_target(counted->place, instruction);
    if (instruction.class == INSTRUCTION_CONDITIONAL && counted->count > 0) {
        Quantity share = quantity_percent(MIN(counted->taken, counted->count), counted->count);
        styled_text_add(&row.notes, ROLE_DIM, "taken ");
        styled_text_add(&row.notes, ROLE_NUMBER, styled_text_format(builder->code.strings, "%s", share.text));
    }
    if (counted->probe_count > 0) {
        row.probes = code_list_probes(builder->code, counted->probes, counted->probe_count, MOST_PROBES);
        row.all_probes = code_list_probes(builder->code, counted->probes, counted->probe_count, SIZE_MAX);
        builder->annotation->has_probes = true;
    }
    add_code_row(builder, &row);
    if (is_indirect(instruction.class))
        add_targets(builder, counted);
}

static void copy_free(void *data)
{
    Copy *copy = data;
    g_hash_table_unref(copy->hottest);
    g_hash_table_unref(copy->rows);
    g_free(copy);
}

// The copy of the function in the first `depth` frames of the stack.
static Copy *find_copy(const Builder *builder, SourceStack stack, size_t depth)
{
    GString *key = g_string_new(stack.frames[depth - 1].file);
    for (size_t i = 0; i < depth; i++)
        g_string_append_printf(key, "\n%s:%u", stack.frames[i].name,
                               i + 1 < depth ? stack.frames[i].line : 0);
    Copy *copy = g_hash_table_lookup(builder->copies, key->str);
    if (copy) {
        g_string_free(key, true);
        return copy;
    }
    copy = g_new(Copy, 1);
    *copy = (Copy){{stack.frames, depth}, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(builder->copies, g_string_free(key, false), copy);
    g_ptr_array_add(builder->order, copy);
    return copy;
}

static SourceStack stack_of(const Builder *builder, size_t row)
{
    return debug_info_stack(builder->binary, place_address(code_at(builder->annotation, row)->place));
}

// A line's own instructions go before those inlined into it, which may loop; of those only the first counts.
static void offer_row(const Builder *builder, SourceStack stack, size_t depth, size_t row)
{
    void *line = GUINT_TO_POINTER(stack.frames[depth - 1].line);
    if (!line)
        return;
    GHashTable *hottest = find_copy(builder, stack, depth)->hottest;
    size_t rival = GPOINTER_TO_SIZE(g_hash_table_lookup(hottest, line));
    if (rival == 0 || (depth == stack.count && (stack_of(builder, rival - 1).count > depth ||
                                                code_at(builder->annotation, row)->count >
                                                    code_at(builder->annotation, rival - 1)->count)))
        g_hash_table_insert(hottest, line, GSIZE_TO_POINTER(row + 1));
}

static void add_heading(const Builder *builder, SourceStack stack)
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

static void add_line(const Builder *builder, const Copy *copy, const SourceText *text, uint32_t line)
{
    SourceRow row = {.line = line,
                     .code_row =
                         GPOINTER_TO_SIZE(g_hash_table_lookup(copy->hottest, GUINT_TO_POINTER(line))) - 1};
    if (source_text_line(text, line)) {
        g_autofree char *expanded = code_expand_tabs(source_text_line(text, line));
        styled_text_add(&row.text, row.code_row == NO_ROW ? ROLE_DIM : ROLE_TEXT,
                        g_string_chunk_insert(builder->code.strings, expanded));
    }
    g_hash_table_insert(copy->rows, GUINT_TO_POINTER(line),
                        GUINT_TO_POINTER(builder->annotation->source->len));
    g_array_append_val(builder->annotation->source, row);
}

static int compare_lines(const void *one, const void *other)
{
    return (one > other) - (one < other);
}

// Without the file, only the lines with code are listed.
static void add_copy(const Builder *builder, const Copy *copy)
{
    const SourceFrame *frame = &copy->stack.frames[copy->stack.count - 1];
    const SourceText *text = source_text(builder->sources, binary_info(builder->binary)->id, frame->file);
    add_heading(builder, copy->stack);
    builder->annotation->lacks_source |= !text;
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(copy->hottest), compare_lines);
    uint32_t next = frame->declaration_line;
    for (const GList *item = lines; item; item = item->next) {
        uint32_t line = GPOINTER_TO_UINT(item->data);
        if (!text || next == 0 || line - next > MOST_LINES_SHOWN_BETWEEN)
            next = line;
        for (uint32_t left = line - next + 1; left > 0; left--)
            add_line(builder, copy, text, next++);
    }
}

static void add_source(const Builder *builder)
{
    const Annotation *annotation = builder->annotation;
    for (size_t row = 0; row < annotation->code->len; row++) {
        SourceStack stack = stack_of(builder, row);
        for (size_t depth = 1; depth <= stack.count && !code_at(annotation, row)->is_target; depth++)
            offer_row(builder, stack, depth, row);
    }
    for (size_t i = 0; i < builder->order->len; i++)
        add_copy(builder, builder->order->pdata[i]);
    for (size_t row = 0; row < annotation->code->len; row++) {
        SourceStack stack = stack_of(builder, row);
        const SourceFrame *frame = stack.count > 0 ? &stack.frames[stack.count - 1] : NULL;
        code_at(annotation, row)->inlined = stack.count > 1 ? frame->name : NULL;
        if (frame && frame->line > 0)
            code_at(annotation, row)->source_row = GPOINTER_TO_SIZE(g_hash_table_lookup(
                find_copy(builder, stack, stack.count)->rows, GUINT_TO_POINTER(frame->line)));
    }
}

static ContextId choose_context(Annotation *annotation, BinaryCounts *counts, int rank)
{
    annotation->contexts = binary_counts_contexts(counts, annotation->function, NO_PLACE);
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
    *annotation =
        (Annotation){g_string_chunk_new(4096), function, .name = image_function_name(image, function)};
    annotation->code = g_array_new(false, false, sizeof(CodeRow));
    annotation->source = g_array_new(false, false, sizeof(SourceRow));
    g_autoptr(FunctionCounts) counted =
        binary_counts_of_function(counts, function, choose_context(annotation, counts, context_rank));
    annotation->coverage = counted->coverage;
    annotation->highest = counted->highest;
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, copy_free);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Builder builder = {annotation,
                       {image, annotation->strings},
                       image_binary(image, place_binary(function)),
                       sources,
                       copies,
                       order};
    for (size_t i = 0; i < counted->instructions->len; i++)
        add_instruction(&builder, &g_array_index(counted->instructions, InstructionCount, i), counted->mode);
    add_source(&builder);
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
        if (is_inlined != is_best_inlined ? is_inlined
                                          : row->count > annotation_code(annotation, best)->count) {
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
