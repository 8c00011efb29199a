#include "model/profile/target.h"

#include "decode/binary/debug_info.h"
#include "decode/intern.h"

#include <string.h>

static bool has_symbol(Binary *binary, const char *name)
{
    size_t count;
    const Symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(symbols[i].name, name) == 0)
            return true;
    return false;
}

Target *target_new(const Image *image, Binary *binary, GError **error)
{
    ProbeTable *probes = probe_table_read(binary, error);
    if (!probes)
        return NULL;

    Target *target = g_new0(Target, 1);
    target->binary = binary;
    target->id = binary_info(binary)->id;
    target->scope = scope_of_binary(image, target->id);
    target->code = scope_code(target->scope, target->id);
    target->by_probe = probe_table_exists(binary);
    target->probes = probes;
    target->has_flow_discriminators = has_symbol(binary, "__llvm_fs_discriminator__");
    target->origins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return target;
}

void target_free(Target *target)
{
    if (!target)
        return;

    g_clear_pointer(&target->functions, g_array_unref);
    g_clear_pointer(&target->sampled_functions, g_hash_table_unref);
    g_hash_table_unref(target->origins);
    probe_table_free(target->probes);
    scope_free(target->scope);
    g_free(target);
}

static bool fail_unreadable(const Target *target, GError **error)
{
    return error_fail(error, "the debug info of %s cannot be read: %s", binary_info(target->binary)->found_at,
                      debug_info_problem(target->binary));
}

bool target_fail_undescribed(const Target *target, GError **error)
{
    const char *path = binary_info(target->binary)->found_at;
    if (debug_info_problem(target->binary))
        return fail_unreadable(target, error);
    if (target->probes->unplaced)
        return error_fail(
            error,
            "%s is stripped, so its probes cannot be placed; give the unstripped file or its debug file",
            path);
    if (target->by_probe)
        return error_fail(error,
                          "%s: the counted code lacks the probes or the debug info that other parts have; "
                          "build all of it with -g -fpseudo-probe-for-profiling, or use --format llvm-ranges",
                          path);
    return error_fail(error,
                      "%s: the counted code has neither probes nor debug info; build it with -g or "
                      "-fpseudo-probe-for-profiling, supply its debug file, or use --format llvm-ranges",
                      path);
}

bool target_fail_without_lines(const Target *target, GError **error)
{
    if (debug_info_problem(target->binary))
        return fail_unreadable(target, error);
    return error_fail(error,
                      "%s: the counted code has no debug info, so its source lines are unknown; build it "
                      "with -g, or supply its debug file",
                      binary_info(target->binary)->found_at);
}

uint64_t target_entry(const Target *target, uint64_t address)
{
    const Function *part = binary_function_at(target->binary, address);
    if (!part)
        return 0;
    return part->entry == UNKNOWN_ENTRY ? part->start : part->entry;
}

const char *target_symbol(const Target *target, uint64_t address)
{
    const Function *whole = binary_function_at(target->binary, target_entry(target, address));
    return whole ? whole->symbol : NULL;
}

const CodeInstruction *target_instruction(const Target *target, Place place)
{
    if (place_binary(place) != target->id)
        return NULL;
    return code_map_at(target->code, place_address(place));
}

// Cuts a final suffix such as ".llvm.123".
static void cut_suffix(char *name, const char *suffix)
{
    char *found = g_strrstr(name, suffix);
    if (found && !strchr(found + strlen(suffix), '.'))
        *found = '\0';
}

// The name without the suffixes of ThinLTO's promotion and of partial inlining. Interned.
static const char *canonical_name(const char *symbol)
{
    g_autofree char *name = g_strdup(symbol);
    cut_suffix(name, ".llvm.");
    cut_suffix(name, ".part.");
    return intern(name);
}

// A part is its function's entry if it contains a symbol. Where a function has several parts (its name is in
// `split`), that symbol must also have the function's name, which rules out "f.cold".
static void mark_entries(Target *target, GHashTable *split)
{
    size_t count;
    const Symbol *symbols = binary_symbols(target->binary, &count);
    for (size_t i = 0; i < count; i++) {
        FunctionRange *range = sorted_containing(target->functions, symbols[i].address);
        if (!range || range->callee)
            continue;
        if (!g_hash_table_contains(split, range->function) ||
            canonical_name(symbols[i].name) == range->function)
            range->callee = canonical_name(range->function);
    }
}

static void add_debug_functions(Target *target)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) split = g_hash_table_new(NULL, NULL);
    size_t count;
    const DebugRange *ranges = debug_info_ranges(target->binary, &count);
    for (size_t i = 0; i < count; i++) {
        FunctionRange range = {
            .start = ranges[i].start, .end = ranges[i].end, .function = intern(ranges[i].symbol)};
        if (!g_hash_table_add(seen, (void *)range.function))
            g_hash_table_add(split, (void *)range.function);
        if (i == 0 || ranges[i - 1].start != range.start)
            g_array_append_val(target->functions, range);
    }
    mark_entries(target, split);
}

static void add_symbol_functions(Target *target)
{
    size_t count;
    const Function *parts = binary_functions(target->binary, &count);
    for (const Function *part = parts; part < parts + count; part++) {
        const Function *whole = binary_function_at(target->binary, part->entry);
        if (!whole || !whole->symbol || part->role != FUNCTION_ORDINARY)
            continue;
        const char *name = canonical_name(whole->symbol);
        FunctionRange range = {.start = part->start,
                               .end = part->end,
                               .function = name,
                               .callee = part->start == part->entry ? name : NULL};
        g_array_append_val(target->functions, range);
    }
}

static void link_parts(GArray *functions)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL); // a function's name -> its last part so far
    for (guint i = 0; i < functions->len; i++) {
        FunctionRange *part = &g_array_index(functions, FunctionRange, i);
        FunctionRange *before = g_hash_table_lookup(latest, part->function);
        part->first_part = before ? before->first_part : part;
        if (before)
            before->next_part = part;
        g_hash_table_insert(latest, (void *)part->function, part);
    }
}

static const GArray *target_functions(Target *target)
{
    if (target->functions)
        return target->functions;

    target->functions = g_array_new(false, false, sizeof(FunctionRange));
    add_debug_functions(target);
    target->has_debug_functions = target->functions->len > 0;
    // A profile by probe needs no debug info, so symbols will do.
    if (target->by_probe && !target->has_debug_functions)
        add_symbol_functions(target);
    link_parts(target->functions);
    return target->functions;
}

const FunctionRange *target_function(Target *target, uint64_t address)
{
    return sorted_containing(target_functions(target), address);
}

const char *target_callee(Target *target, uint64_t address)
{
    const FunctionRange *range = target_function(target, address);
    return range && range->start == address ? range->callee : NULL;
}

static void add_sampled_function(Target *target, Place place)
{
    if (place_binary(place) != target->id)
        return;
    const FunctionRange *range = target_function(target, place_address(place));
    if (range)
        g_hash_table_add(target->sampled_functions, (void *)range->function);
}

// Whether the function has code of its own in which a range starts, a branch ends or a caller stands.
static bool was_sampled(Target *target, const char *function)
{
    if (!target->sampled_functions) {
        const ChainCounts *sampled = target->sampled;
        const Counters *ranges = counter_store_totals(sampled->ranges);
        const Counters *branches = counter_store_totals(sampled->branches);
        target->sampled_functions = g_hash_table_new(NULL, NULL);
        for (uint32_t i = 0; i < ranges->count; i++)
            add_sampled_function(target, ranges->items[i].from);
        for (uint32_t i = 0; i < branches->count; i++) {
            add_sampled_function(target, branches->items[i].from);
            add_sampled_function(target, branches->items[i].to);
        }
        for (ContextId id = ROOT_CONTEXT + 1; id < sampled->tree->count; id++)
            add_sampled_function(target, sampled->tree->contexts[id].site);
    }
    return g_hash_table_contains(target->sampled_functions, function);
}

ProbeFault target_probe_fault(Target *target, const Probe *probe)
{
    const ProbeNode *node = probe->node;
    while (node->function->has_descriptor && node->parent)
        node = node->parent;
    if (!node->function->has_descriptor)
        return PROBE_NO_DESCRIPTOR;

    if (!target->sampled)
        return PROBE_USABLE;

    const FunctionRange *range = target_function(target, probe->address);
    if (!target->has_debug_functions)
        return PROBE_USABLE;
    if (!range)
        return PROBE_NO_DEBUG_INFO;

    // When clang merges inlined copies, a probe can lose its inline stack and so lie in another function's
    // code. llvm-profgen reads the probes of sampled functions only, and misses the others.
    bool is_read = range->function == node->function->name || was_sampled(target, node->function->name);
    return is_read ? PROBE_USABLE : PROBE_NO_DEBUG_INFO;
}

const Probe *target_call_probe(Target *target, uint64_t address)
{
    size_t count;
    const Probe *probes = probe_table_between(target->probes, address, address, &count);
    for (size_t i = 0; i < count; i++)
        if (probes[i].kind != PROBE_BLOCK && target_probe_fault(target, &probes[i]) == PROBE_USABLE)
            return &probes[i];
    return NULL;
}

// LLVM packs up to three numbers into a discriminator, lowest bits first: the base, the duplication factor
// and a copy id. A 0 takes one bit, which is set. Other numbers take 7 bits, or 14 with LONG_COMPONENT.
#define ZERO_COMPONENT 0x01U
#define LONG_COMPONENT 0x40U

// With all of PROBE_MARK set, the discriminator describes a pseudo probe instead.
#define PROBE_MARK 0x07U
#define PROBE_HAS_BASE (1U << 28)

static uint32_t first_component(uint32_t packed)
{
    if (packed & ZERO_COMPONENT)
        return 0;

    uint32_t low_bits = (packed >> 1) & 0x1f;
    uint32_t high_bits = packed & LONG_COMPONENT ? (packed >> 2) & 0xfe0 : 0;
    return low_bits | high_bits;
}

static uint32_t skip_component(uint32_t packed)
{
    if (packed & ZERO_COMPONENT)
        return packed >> 1;
    return packed >> (packed & LONG_COMPONENT ? 14 : 7);
}

static uint32_t duplication_factor(const Target *target, uint64_t address, uint32_t packed)
{
    uint32_t factor = first_component(skip_component(packed));
    if (factor <= 1 || target->has_flow_discriminators)
        return 1;

    // gcc's discriminators are plain numbers, though llvm-profgen multiplies by them all the same.
    if (!target->sampled && debug_info_is_from_gcc(target->binary, address))
        return 1;
    return factor;
}

LineLocation target_base_location(const Target *target, LineLocation location)
{
    if (target->has_flow_discriminators)
        return location;

    uint32_t packed = location_discriminator(location), base;
    if ((packed & PROBE_MARK) != PROBE_MARK)
        base = first_component(packed);
    else if (packed & PROBE_HAS_BASE)
        base = (packed >> 16) & 0x7;
    else
        base = (packed >> 3) & 0xffff; // the probe's index
    return location_make(location_offset(location), base);
}

const Origin *target_origin(Target *target, const CodeInstruction *insn)
{
    Origin *origin = g_hash_table_lookup(target->origins, insn);
    if (origin)
        return origin;

    SourceStack stack = debug_info_stack(target->binary, insn->address);
    origin = g_malloc0(sizeof *origin + stack.count * sizeof(Site));
    origin->depth = (uint32_t)stack.count;
    for (size_t i = 0; i < stack.count; i++) {
        const SourceFrame *frame = &stack.frames[i];
        origin->sites[i].name = intern(frame->symbol);
        origin->sites[i].location =
            location_make((frame->line - frame->declaration_line) & 0xffff, frame->discriminator);
    }
    if (stack.count > 0)
        origin->duplication =
            duplication_factor(target, insn->address, stack.frames[stack.count - 1].discriminator);

    g_hash_table_insert(target->origins, (void *)insn, origin);
    return origin;
}
