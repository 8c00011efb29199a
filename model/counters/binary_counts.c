#include "model/counters/binary_counts.h"

#include "decode/sorted.h"
#include "model/profile/context_groups.h"
#include "model/session/context_pattern.h"

#include <string.h>

struct BinaryCounts {
    const Image *image;
    TargetCounts *counts;
    // The counts' own instructions are the compiler's, which part a lock prefix from what it locks.
    CodeMap *code;
    GArray *functions; // CountedFunction; NULL until first use
};

BinaryCounts *binary_counts_collect(Session *session, const Selection *selection, Binary *binary,
                                    Place function, Notes *notes, Progress *progress, GError **error)
{
    TargetQuery query = {binary, function, .with_stacks = true};
    TargetCounts *target_counts = target_counts_collect(session, selection, &query, notes, progress, error);
    if (!target_counts)
        return NULL;
    BinaryCounts *counts = g_new(BinaryCounts, 1);
    *counts = (BinaryCounts){session->image, target_counts, code_map_new(binary, SWEEP_FUNCTIONS), NULL};
    return counts;
}

void binary_counts_free(BinaryCounts *counts)
{
    if (!counts)
        return;
    g_clear_pointer(&counts->functions, g_array_unref);
    code_map_free(counts->code);
    target_counts_free(counts->counts);
    g_free(counts);
}

static uint64_t instructions_in(const BinaryCounts *counts, const Counter *range)
{
    const CodeInstruction *first = code_map_before(counts->code, place_address(range->from) + 1);
    uint64_t instructions = 0;
    for (const CodeInstruction *insn = first; insn && insn->address <= place_address(range->to);
         insn = code_map_next(counts->code, insn))
        instructions++;
    return instructions * range->count;
}

static int compare_counters(const void *one, const void *other)
{
    const Counter *a = one, *b = other;
    if (a->count != b->count)
        return sorted_compare(b->count, a->count);
    return a->context != b->context ? sorted_compare(a->context, b->context) : sorted_compare(a->to, b->to);
}

// Highest first. Nothing may be added afterwards.
static void rank(Counters *counters)
{
    if (counters->count)
        qsort(counters->items, counters->count, sizeof(Counter), compare_counters);
}

const GArray *binary_counts_functions(BinaryCounts *counts)
{
    if (counts->functions)
        return counts->functions;
    const Counters *ranges = counts->counts->counted->ranges;
    g_autoptr(Counters) sums = counters_new();
    for (uint32_t i = 0; i < ranges->count; i++)
        counters_add(sums, ROOT_CONTEXT, NO_PLACE, image_function_entry(counts->image, ranges->items[i].from),
                     instructions_in(counts, &ranges->items[i]));
    rank(sums);
    counts->functions = g_array_new(false, false, sizeof(CountedFunction));
    for (uint32_t i = 0; i < sums->count; i++) {
        const Counter *sum = &sums->items[i];
        CountedFunction function = {sum->to, image_function_name(counts->image, sum->to), sum->count};
        g_array_append_val(counts->functions, function);
    }
    return counts->functions;
}

GArray *binary_counts_contexts(BinaryCounts *counts, Place function, Place place)
{
    const Counters *ranges = counts->counts->counted->ranges;
    g_autoptr(Counters) sums = counters_new();
    for (uint32_t i = 0; i < ranges->count; i++) {
        const Counter *range = &ranges->items[i];
        if (place != NO_PLACE ? range->from <= place && place <= range->to
                              : image_function_entry(counts->image, range->from) == function)
            counters_add(sums, range->context, NO_PLACE, NO_PLACE,
                         place != NO_PLACE ? range->count : instructions_in(counts, range));
    }
    rank(sums);
    GArray *contexts = g_array_new(false, false, sizeof(ContextCount));
    for (uint32_t i = 0; i < sums->count; i++)
        g_array_append_vals(contexts, &(ContextCount){sums->items[i].context, sums->items[i].count}, 1);
    return contexts;
}

GArray *binary_counts_stack(BinaryCounts *counts, ContextId context, Place place)
{
    const Target *target = counts->counts->target;
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    context_sites(counts->counts->counted->tree, context, addresses);
    g_autoptr(ContextTree) tree = context_tree_new();
    Context frame = {.kind = FRAME_UNCALLED};
    for (guint i = 0; i <= addresses->len; i++) {
        Place at = i < addresses->len ? place_make(target->id, g_array_index(addresses, uint64_t, i)) : place;
        const CodeInstruction *insn = target_op(target, at);
        frame.callee = image_function_entry(counts->image, at);
        frame.parent = context_tree_intern(tree, &frame);
        frame.site = at;
        frame.kind = insn && !code_instruction_is_call(insn) ? FRAME_TAIL_CALL : FRAME_CALL;
    }
    context_tree_seal(tree);
    return frames_of_stack(counts->image, tree, frame.parent, place);
}

char *binary_counts_pattern(BinaryCounts *counts, ContextId context, Place place)
{
    g_autoptr(GArray) frames = binary_counts_stack(counts, context, place);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < frames->len; i++) {
        const Frame *frame = &g_array_index(frames, Frame, i);
        g_string_append(text, i ? ";" : "");
        context_pattern_append_name(text, frame->name);
        if (frame->line && i + 1 < frames->len)
            g_string_append_printf(text, ":%u", frame->line);
    }
    return g_string_free(text, false);
}

static void list_instructions(const BinaryCounts *counts, Place entry, GArray *rows)
{
    const Target *target = counts->counts->target;
    size_t count;
    const Function *parts = binary_functions(target->binary, &count);
    for (const Function *part = parts; part < parts + count; part++) {
        if (part->entry != place_address(entry) && part->start != place_address(entry))
            continue;
        for (const CodeInstruction *insn = code_map_from(counts->code, part->start);
             insn && insn->address < part->end; insn = code_map_next(counts->code, insn)) {
            InstructionCount row = {place_make(target->id, insn->address),
                                    {insn->displacement, insn->length, insn->class},
                                    .count = 0};
            row.probes = probe_table_between(target->probes, insn->address, insn->address, &row.probe_count);
            g_array_append_val(rows, row);
        }
    }
}

// Returns whether the function ran in any context.
static bool add_ranges(FunctionCounts *function, const Counters *ranges, ContextId context)
{
    GArray *rows = function->instructions;
    InstructionCount *first = (InstructionCount *)rows->data;
    bool ran = false;
    for (uint32_t i = 0; i < ranges->count; i++) {
        const Counter *range = &ranges->items[i];
        InstructionCount *row = sorted_floor(rows, range->to);
        for (ptrdiff_t at = row ? row - first : -1;
             at >= 0 && first[at].place + first[at].instruction.length > range->from; at--) {
            ran = true;
            first[at].count += context == ALL_CONTEXTS || context == range->context ? range->count : 0;
            function->highest = MAX(function->highest, first[at].count);
        }
    }
    return ran;
}

static int compare_sources(const void *one, const void *other)
{
    const Counter *a = one, *b = other;
    return a->from != b->from ? sorted_compare(a->from, b->from) : compare_counters(a, b);
}

static void add_branches(FunctionCounts *function, const Counters *branches, ContextId context)
{
    g_autoptr(Counters) sums = counters_new();
    for (uint32_t i = 0; i < branches->count; i++) {
        const Counter *branch = &branches->items[i];
        const InstructionCount *row = sorted_floor(function->instructions, branch->from);
        if (row && row->place == branch->from && (context == ALL_CONTEXTS || context == branch->context))
            counters_add(sums, ROOT_CONTEXT, branch->from, branch->to, branch->count);
    }
    if (sums->count)
        qsort(sums->items, sums->count, sizeof(Counter), compare_sources);
    g_array_set_size(function->targets, sums->count);
    for (uint32_t i = 0; i < sums->count; i++) {
        TargetCount *target = &g_array_index(function->targets, TargetCount, i);
        *target = (TargetCount){sums->items[i].to, sums->items[i].count};
        InstructionCount *row = sorted_floor(function->instructions, sums->items[i].from);
        row->targets = row->target_count++ ? row->targets : target;
        row->taken += target->count;
    }
}

FunctionCounts *binary_counts_of_function(BinaryCounts *counts, Place entry, ContextId context)
{
    const TargetCounts *source = counts->counts;
    FunctionCounts *function = g_new0(FunctionCounts, 1);
    function->mode = binary_mode(source->target->binary);
    function->instructions = g_array_new(false, false, sizeof(InstructionCount));
    function->targets = g_array_new(false, false, sizeof(TargetCount));
    list_instructions(counts, entry, function->instructions);
    bool ran = add_ranges(function, source->counted->ranges, context);
    add_branches(function, source->counted->branches, context);
    if (source->is_exact && !source->has_gaps)
        function->coverage = COVERAGE_EXACT;
    else if (ran)
        function->coverage = source->is_exact ? COVERAGE_PARTIAL : COVERAGE_SAMPLED;
    else
        function->coverage = COVERAGE_NONE;
    return function;
}

void function_counts_free(FunctionCounts *function)
{
    if (!function)
        return;
    g_array_unref(function->instructions);
    g_array_unref(function->targets);
    g_free(function);
}
