#include "model/counters/line_counts.h"

typedef struct {
    LineCounts *counts;
    Binary *binary;
    const GArray *instructions; // InstructionCount
    GHashTable *copies;         // the key that find_copy() makes -> SourceCopy *
} LineCounter;

static void copy_free(void *data)
{
    SourceCopy *copy = data;
    g_array_unref(copy->lines);
    g_free(copy);
}

// The copy to which the last frame of `stack` belongs. It is told by its file and the calls that inlined it.
static SourceCopy *find_copy(const LineCounter *counter, SourceStack stack)
{
    g_autoptr(GString) key = g_string_new(stack.frames[stack.count - 1].file);
    for (size_t i = 0; i < stack.count; i++) {
        bool is_call = i + 1 < stack.count;
        g_string_append_printf(key, "\n%s:%u", stack.frames[i].name, is_call ? stack.frames[i].line : 0);
    }

    SourceCopy *copy = g_hash_table_lookup(counter->copies, key->str);
    if (copy)
        return copy;

    copy = g_new(SourceCopy, 1);
    *copy = (SourceCopy){.stack = stack, .lines = g_array_new(false, false, sizeof(CountedLine))};
    g_hash_table_insert(counter->copies, g_strdup(key->str), copy);
    g_ptr_array_add(counter->counts->copies, copy);
    return copy;
}

static const InstructionCount *instruction_at(const LineCounter *counter, size_t index)
{
    return &g_array_index(counter->instructions, InstructionCount, index);
}

static SourceStack stack_of(const LineCounter *counter, size_t instruction)
{
    return debug_info_stack(counter->binary, place_address(instruction_at(counter, instruction)->place));
}

typedef struct {
    const GArray *lines; // CountedLine
    uint32_t line;
} LineSearch;

static bool is_earlier_line(const void *data, size_t index)
{
    const LineSearch *search = data;
    return g_array_index(search->lines, CountedLine, index).line < search->line;
}

// Lets an instruction stand for a line of the copy, unless an earlier instruction has a better claim.
static void offer(const LineCounter *counter, SourceCopy *copy, CountedLine offered, bool is_own_line)
{
    LineSearch search = {.lines = copy->lines, .line = offered.line};
    guint index = (guint)sorted_lower_bound(copy->lines->len, is_earlier_line, &search);
    if (index == copy->lines->len || g_array_index(copy->lines, CountedLine, index).line != offered.line) {
        g_array_insert_val(copy->lines, index, offered);
        return;
    }
    if (!is_own_line)
        return;

    CountedLine *known = &g_array_index(copy->lines, CountedLine, index);
    bool known_is_inlined = stack_of(counter, known->instruction).count > copy->stack.count;
    bool ran_more = instruction_at(counter, offered.instruction)->count >
                    instruction_at(counter, known->instruction)->count;
    if (known_is_inlined || ran_more)
        *known = offered;
}

// Offers the instruction to its own line and to the line of each call that inlined it. Returns the copy that
// contains its own line, or NULL.
static SourceCopy *add_instruction(const LineCounter *counter, size_t instruction)
{
    SourceStack stack = stack_of(counter, instruction);
    SourceCopy *owner = NULL;
    for (size_t depth = 1; depth <= stack.count; depth++) {
        CountedLine offered = {.line = stack.frames[depth - 1].line, .instruction = instruction};
        if (offered.line == 0)
            continue;

        SourceCopy *copy = find_copy(counter, (SourceStack){.frames = stack.frames, .count = depth});
        offer(counter, copy, offered, depth == stack.count);
        if (depth == stack.count)
            owner = copy;
    }
    return owner;
}

LineCounts *line_counts_new(Binary *binary, const FunctionCounts *function)
{
    LineCounts *counts = g_new(LineCounts, 1);
    *counts = (LineCounts){.copies = g_ptr_array_new_with_free_func(copy_free), .owners = g_ptr_array_new()};

    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LineCounter counter = {
        .counts = counts, .binary = binary, .instructions = function->instructions, .copies = copies};
    for (size_t i = 0; i < function->instructions->len; i++)
        g_ptr_array_add(counts->owners, add_instruction(&counter, i));
    return counts;
}

void line_counts_free(LineCounts *counts)
{
    if (!counts)
        return;
    g_ptr_array_unref(counts->copies);
    g_ptr_array_unref(counts->owners);
    g_free(counts);
}
