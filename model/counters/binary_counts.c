#include "model/counters/binary_counts.h"

#include "model/profile/target_collect.h"

struct BinaryCounts {
    const Image *image;
    TargetCounts *counts;
    // The target's own code map follows LLVM, which takes a lock prefix for an instruction of its own.
    CodeMap *code;
    GArray *functions; // CountedFunction; NULL until first use
};

BinaryCounts *binary_counts_collect(Session *session, const Selection *selection, Binary *binary,
                                    Place function, Notes *notes, Progress *progress, GError **error)
{
    TargetQuery query = {.binary = binary, .function = function, .with_stacks = true};
    TargetCounts *target_counts = target_counts_collect(session, selection, &query, notes, progress, error);
    if (!target_counts)
        return NULL;

    BinaryCounts *counts = g_new(BinaryCounts, 1);
    *counts = (BinaryCounts){
        .image = session->image, .counts = target_counts, .code = code_map_new(binary, SWEEP_FUNCTIONS)};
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

Coverage binary_counts_coverage(const BinaryCounts *counts, bool ran)
{
    const TargetCounts *source = counts->counts;
    if (source->is_exact && !source->has_gaps)
        return COVERAGE_EXACT;
    if (!ran)
        return COVERAGE_NONE;
    return source->is_exact ? COVERAGE_PARTIAL : COVERAGE_SAMPLED;
}

// The instructions that all runs of the range executed.
static uint64_t instructions_in(const BinaryCounts *counts, const Counter *range)
{
    const CodeInstruction *first = code_map_before(counts->code, place_address(range->from) + 1);
    uint64_t instructions = 0;
    for (const CodeInstruction *insn = first; insn && insn->address <= place_address(range->to);
         insn = code_map_next(counts->code, insn))
        instructions++;
    return instructions * range->count;
}

// Highest count first.
static int compare_counters(const void *one, const void *other)
{
    const Counter *a = one, *b = other;
    if (a->count != b->count)
        return sorted_compare(b->count, a->count);
    if (a->context != b->context)
        return sorted_compare(a->context, b->context);
    return sorted_compare(a->to, b->to);
}

// A sorted copy of the counters (Counter). The caller frees it.
static GArray *sort_counters(const Counters *counters, GCompareFunc compare)
{
    GArray *sorted = g_array_new(false, false, sizeof(Counter));
    g_array_append_vals(sorted, counters->items, counters->count);
    g_array_sort(sorted, compare);
    return sorted;
}

const GArray *binary_counts_functions(BinaryCounts *counts)
{
    if (counts->functions)
        return counts->functions;

    const Counters *ranges = counter_store_totals(counts->counts->counted->ranges);
    g_autoptr(Counters) sums = counters_new();
    for (uint32_t i = 0; i < ranges->count; i++)
        counters_add(sums, ROOT_CONTEXT, NO_PLACE, image_function_entry(counts->image, ranges->items[i].from),
                     instructions_in(counts, &ranges->items[i]));

    g_autoptr(GArray) ranked = sort_counters(sums, compare_counters);
    counts->functions = g_array_new(false, false, sizeof(CountedFunction));
    for (guint i = 0; i < ranked->len; i++) {
        const Counter *sum = &g_array_index(ranked, Counter, i);
        CountedFunction function = {.entry = sum->to,
                                    .name = image_function_name(counts->image, sum->to),
                                    .instructions = sum->count};
        g_array_append_val(counts->functions, function);
    }
    return counts->functions;
}

// The instructions that a context ran in a function, or with a `place`, how often it ran that.
static uint64_t count_context(BinaryCounts *counts, ContextId context, Place function, Place place)
{
    size_t count;
    const Counter *ranges = counter_store_read(counts->counts->counted->ranges, context, &count);
    uint64_t sum = 0;
    for (const Counter *range = ranges; range < ranges + count; range++) {
        if (place == NO_PLACE) {
            if (image_function_entry(counts->image, range->from) == function)
                sum += instructions_in(counts, range);
        } else if (range->from <= place && place <= range->to) {
            sum += range->count;
        }
    }
    return sum;
}

GArray *binary_counts_contexts(BinaryCounts *counts, Place function, Place place)
{
    g_autoptr(Counters) sums = counters_new();
    for (ContextId context = 0; context < counter_store_end(counts->counts->counted->ranges); context++) {
        uint64_t sum = count_context(counts, context, function, place);
        if (sum > 0)
            counters_add(sums, context, NO_PLACE, NO_PLACE, sum);
    }

    g_autoptr(GArray) ranked = sort_counters(sums, compare_counters);
    GArray *contexts = g_array_new(false, false, sizeof(ContextCount));
    for (guint i = 0; i < ranked->len; i++) {
        const Counter *sum = &g_array_index(ranked, Counter, i);
        ContextCount counted = {.context = sum->context, .count = sum->count};
        g_array_append_val(contexts, counted);
    }
    return contexts;
}

GArray *binary_counts_stack(BinaryCounts *counts, ContextId context, Place place)
{
    const Target *target = counts->counts->target;
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    context_sites(counts->counts->counted->tree, context, addresses);

    // A chain has only call sites. Rebuild it as a tree with callees and kinds, which frames_of_stack()
    // needs.
    g_autoptr(ContextTree) tree = context_tree_new();
    Context frame = {.kind = FRAME_UNCALLED};
    for (guint i = 0; i <= addresses->len; i++) {
        Place at = i < addresses->len ? place_make(target->id, g_array_index(addresses, uint64_t, i)) : place;
        const CodeInstruction *insn = target_instruction(target, at);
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
    return frames_pattern((const Frame *)frames->data, frames->len, PATTERN_CALL_LINES);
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
            InstructionCount row = {.place = place_make(target->id, insn->address),
                                    .instruction = {.displacement = insn->displacement,
                                                    .length = insn->length,
                                                    .class = insn->class}};
            row.probes = probe_table_between(target->probes, insn->address, insn->address, &row.probe_count);
            g_array_append_val(rows, row);
        }
    }
}

// The counters of one context, or of ALL_CONTEXTS together.
static const Counter *counters_of(CounterStore *store, ContextId context, size_t *count)
{
    if (context != ALL_CONTEXTS)
        return counter_store_read(store, context, count);
    *count = counter_store_totals(store)->count;
    return counter_store_totals(store)->items;
}

// Adds `count` to the instructions that a range covers. Returns whether there are any.
static bool add_range(FunctionCounts *function, const Counter *range, uint64_t count)
{
    InstructionCount *first = (InstructionCount *)function->instructions->data;
    bool covers_any = false;

    // From the range's last instruction back to its first.
    InstructionCount *row = sorted_floor(function->instructions, range->to);
    for (ptrdiff_t at = row ? row - first : -1;
         at >= 0 && first[at].place + first[at].instruction.length > range->from; at--) {
        covers_any = true;
        first[at].count += count;
        function->highest = MAX(function->highest, first[at].count);
    }
    return covers_any;
}

// Adds the ranges of `context` to the instructions. Returns whether the function ran in any context.
static bool add_ranges(FunctionCounts *function, CounterStore *store, ContextId context)
{
    size_t count;
    const Counter *ranges = counters_of(store, context, &count);
    for (size_t i = 0; i < count; i++)
        add_range(function, &ranges[i], ranges[i].count);

    ranges = counters_of(store, ALL_CONTEXTS, &count);
    for (size_t i = 0; i < count; i++)
        if (add_range(function, &ranges[i], 0))
            return true;
    return false;
}

static int compare_sources(const void *one, const void *other)
{
    const Counter *a = one, *b = other;
    if (a->from != b->from)
        return sorted_compare(a->from, b->from);
    return compare_counters(a, b);
}

static void add_branches(FunctionCounts *function, CounterStore *store, ContextId context)
{
    size_t count;
    const Counter *branches = counters_of(store, context, &count);
    g_autoptr(Counters) sums = counters_new();
    for (const Counter *branch = branches; branch < branches + count; branch++) {
        const InstructionCount *row = sorted_floor(function->instructions, branch->from);
        if (row && row->place == branch->from)
            counters_add(sums, ROOT_CONTEXT, branch->from, branch->to, branch->count);
    }

    g_autoptr(GArray) sorted = sort_counters(sums, compare_sources);
    g_array_set_size(function->targets, sorted->len);
    for (guint i = 0; i < sorted->len; i++) {
        const Counter *sum = &g_array_index(sorted, Counter, i);
        BranchTargetCount *target = &g_array_index(function->targets, BranchTargetCount, i);
        *target = (BranchTargetCount){.place = sum->to, .count = sum->count};

        InstructionCount *row = sorted_floor(function->instructions, sum->from);
        if (row->target_count == 0)
            row->targets = target;
        row->target_count++;
        row->taken += target->count;
    }
}

FunctionCounts *binary_counts_of_function(BinaryCounts *counts, Place entry, ContextId context)
{
    const TargetCounts *source = counts->counts;
    FunctionCounts *function = g_new0(FunctionCounts, 1);
    function->mode = binary_mode(source->target->binary);
    function->instructions = g_array_new(false, false, sizeof(InstructionCount));
    function->targets = g_array_new(false, false, sizeof(BranchTargetCount));

    list_instructions(counts, entry, function->instructions);
    bool ran = add_ranges(function, source->counted->ranges, context);
    add_branches(function, source->counted->branches, context);
    function->coverage = binary_counts_coverage(counts, ran);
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
