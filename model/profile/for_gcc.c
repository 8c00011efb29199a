#include "model/profile/for_gcc.h"

#include "model/profile/gcc_names.h"

// One function in the binary: an original, a clone or a split part. Within it a line takes the highest count
// of its instructions. Between them the counts add up.
typedef struct {
    uint64_t entry;
    const char *symbol; // or NULL
    Profile *profile;
} MachineFunction;

typedef struct {
    const FlatCounts *flat;
    GTree *functions;     // entry -> MachineFunction *, for those that ran
    uint64_t undescribed; // executed instructions without debug info
} GccProfileBuilder;

static void machine_function_free(void *data)
{
    MachineFunction *function = data;
    profile_free(function->profile);
    g_free(function);
}

static int compare_entries(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return sorted_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

// NULL unless the function that contains the address ran.
static MachineFunction *function_at(const GccProfileBuilder *builder, uint64_t address)
{
    uint64_t entry = target_entry(builder->flat->target, address);
    return g_tree_lookup(builder->functions, &entry);
}

static void add_function(GccProfileBuilder *builder, uint64_t address)
{
    if (function_at(builder, address))
        return;

    const Target *target = builder->flat->target;
    MachineFunction *function = g_new(MachineFunction, 1);
    *function = (MachineFunction){.entry = target_entry(target, address),
                                  .symbol = target_symbol(target, address),
                                  .profile = profile_new(false, false)};
    g_tree_insert(builder->functions, &function->entry, function);
}

static void find_functions_that_ran(GccProfileBuilder *builder)
{
    const FlatCounts *flat = builder->flat;
    for (guint i = 0; i < flat->ranges->len; i++) {
        const CountedRange *range = &g_array_index(flat->ranges, CountedRange, i);
        for (const CodeInstruction *insn = code_map_from(flat->target->code, range->first);
             insn && insn->address <= range->last; insn = code_map_next(flat->target->code, insn)) {
            if (debug_info_stack(flat->target->binary, insn->address).count > 0)
                add_function(builder, insn->address);
            else
                builder->undescribed += range->count;
        }
    }
}

static LineLocation line_of(const SourceFrame *frame)
{
    return location_make((frame->line - frame->declaration_line) & 0xffff, 0);
}

// The body that contains the instruction, and its line there. NULL if it has no line.
static Body *find_body(const GccProfileBuilder *builder, uint64_t address, LineLocation *line)
{
    const MachineFunction *function = function_at(builder, address);
    if (!function)
        return NULL;
    SourceStack stack = debug_info_stack(builder->flat->target->binary, address);
    if (stack.count == 0 || stack.frames[stack.count - 1].line == 0)
        return NULL;

    Body *body =
        body_use(profile_function(function->profile, gcc_names_function(&stack.frames[0], function->symbol)));
    for (size_t i = 1; i < stack.count; i++) {
        // gcc reads the profile before it splits functions, so a part that it inlined back is no call.
        if (!stack.frames[i].is_rejoined)
            body = body_use(profile_child(function->profile, body, line_of(&stack.frames[i - 1]),
                                          gcc_names_function(&stack.frames[i], NULL)));
    }

    *line = line_of(&stack.frames[stack.count - 1]);
    return body;
}

// Lines that did not run are listed too, since their 0 is what marks a block as cold.
static void count_lines(const GccProfileBuilder *builder)
{
    const Target *target = builder->flat->target;
    size_t count;
    const DebugRange *ranges = debug_info_ranges(target->binary, &count);
    for (const DebugRange *range = ranges; range < ranges + count; range++) {
        if (!function_at(builder, range->start))
            continue;

        for (const CodeInstruction *insn = code_map_from(target->code, range->start);
             insn && insn->address < range->end; insn = code_map_next(target->code, insn)) {
            LineLocation location;
            Body *body = find_body(builder, insn->address, &location);
            if (!body)
                continue;

            ProfileLine *line = body_line(body, location);
            line->count = MAX(line->count, flat_counts_runs(builder->flat, insn->address));
        }
    }
}

static void count_call_target(const GccProfileBuilder *builder, const Counter *branch)
{
    const Target *target = builder->flat->target;
    if (branch->from == OUTSIDE_ADDRESS || branch->to == OUTSIDE_ADDRESS)
        return;

    // A jump through a pointer to a function's entry is a tail call.
    InstructionClass class = code_map_at(target->code, branch->from)->class;
    bool is_indirect = class == INSTRUCTION_INDIRECT_CALL || class == INSTRUCTION_INDIRECT_JUMP;
    if (!is_indirect || target_entry(target, branch->to) != branch->to)
        return;

    LineLocation location;
    Body *body = find_body(builder, branch->from, &location);
    SourceStack callee = debug_info_stack(target->binary, branch->to);
    if (body && callee.count > 0)
        body_add_target(body, location,
                        gcc_names_function(&callee.frames[0], target_symbol(target, branch->to)),
                        branch->count);
}

// Adds either the split parts or the other functions to the profile.
static void add_functions(const GccProfileBuilder *builder, Profile *profile, bool parts)
{
    for (GTreeNode *node = g_tree_node_first(builder->functions); node; node = g_tree_node_next(node)) {
        const MachineFunction *function = g_tree_node_value(node);
        const Body *own = profile_root(function->profile)->first_child;
        if (!own || gcc_names_is_part(function->symbol) != parts)
            continue;

        profile_add(profile, function->profile);
        Body *sum = profile_function(profile, own->name);
        uint64_t calls = flat_counts_calls(builder->flat, function->entry);

        // A part's calls are among its function's, unless the start of that function was inlined.
        if (parts)
            sum->head = MAX(sum->head, calls);
        else
            sum->head += calls;
    }
}

Profile *for_gcc_profile(const FlatCounts *flat, Notes *notes)
{
    g_autoptr(GTree) functions = g_tree_new_full(compare_entries, NULL, NULL, machine_function_free);
    GccProfileBuilder builder = {.flat = flat, .functions = functions};
    find_functions_that_ran(&builder);
    count_lines(&builder);
    for (guint i = 0; i < flat->branches->len; i++)
        count_call_target(&builder, &g_array_index(flat->branches, Counter, i));

    Profile *profile = profile_new(false, false);
    add_functions(&builder, profile, false);
    add_functions(&builder, profile, true);

    // With a head count of 0, gcc would take the whole function for cold. That happens when its entry was not
    // sampled or not selected.
    for (Body *body = profile_root(profile)->first_child; body; body = body->next_sibling)
        body->head = MAX(body->head, 1);

    notes_count(notes, builder.undescribed, "counted instructions left out because they lack debug info");
    return profile;
}
