// There are two kinds of record:
//   B FROM TO COUNT MISPREDICTED   a taken branch
//   F FIRST LAST COUNT             straight-line execution from one instruction to a later one
// BOLT adds an F to each fall-through edge between the blocks of its two ends. So an F must reach into the
// next block: a range that ends at a conditional branch says nothing about that branch's not being taken.
#include "model/export/bolt.h"

#include "model/export/target_sum.h"
#include "model/profile/flat_counts.h"

#include <inttypes.h>

// Control fell through from the instruction at `first` to the one at `last`, this often.
typedef struct {
    uint64_t first, last, count;
} FallThrough;

static void write_fall_through(FILE *out, FallThrough record)
{
    if (record.count > 0)
        fprintf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", record.first, record.last, record.count);
}

static void write_address(FILE *out, uint64_t address)
{
    if (address == OUTSIDE_ADDRESS)
        fputs(" X:0", out);
    else
        fprintf(out, " %" PRIx64, address);
}

// Returns, system calls and interrupts are no edges of BOLT's graphs.
static bool is_edge(const Target *target, const Counter *branch)
{
    if (branch->from == OUTSIDE_ADDRESS) {
        const Function *function = binary_function_at(target->binary, branch->to);
        return function && function->entry == branch->to;
    }

    const CodeInstruction *source = code_map_at(target->code, branch->from);
    return code_instruction_is_direct(source) || source->class == INSTRUCTION_INDIRECT_CALL ||
           source->class == INSTRUCTION_INDIRECT_JUMP;
}

static void write_branches(FILE *out, const FlatCounts *flat)
{
    for (guint i = 0; i < flat->branches->len; i++) {
        const Counter *branch = &g_array_index(flat->branches, Counter, i);
        if (!is_edge(flat->target, branch))
            continue;

        fputc('B', out);
        write_address(out, branch->from);
        write_address(out, branch->to);
        fprintf(out, " %" PRIu64 " 0\n", branch->count);
    }
}

// Whether the instruction is followed in memory by another one of the same function.
static bool has_successor(const Target *target, const CodeInstruction *insn)
{
    return binary_function_at(target->binary, insn->address) ==
           binary_function_at(target->binary, insn->address + insn->length);
}

// How often a call returned to the instruction after it. Exceptions and longjmp make that less than its runs.
static uint64_t count_returns(const FlatCounts *flat, const CodeInstruction *call)
{
    uint64_t next = call->address + call->length;
    if (binary_landing_pad(flat->target->binary, call->address) == next)
        return 0;
    return MIN(flat_counts_returns(flat, next), flat_counts_runs(flat, next));
}

// How often control went on from an instruction to the next one in memory, given exact counts.
static uint64_t count_fall_throughs(const FlatCounts *flat, const CodeInstruction *insn, uint64_t runs)
{
    if (!has_successor(flat->target, insn))
        return 0;

    switch (insn->class) {
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
        return count_returns(flat, insn);
    case INSTRUCTION_JUMP:
    case INSTRUCTION_INDIRECT_JUMP:
    case INSTRUCTION_RETURN:
    case INSTRUCTION_FAR_JUMP:
    case INSTRUCTION_FAR_RETURN:
        return 0;
    case INSTRUCTION_CONDITIONAL:
        runs -= MIN(runs, flat_counts_taken(flat, insn->address));
        break;
    default:
        break;
    }

    // The selection or the trace may end between the two instructions.
    return MIN(runs, flat_counts_runs(flat, insn->address + insn->length));
}

// PT's ranges end at every branch, taken or not, so the fall-throughs are worked out for each instruction.
// Neighbours with equal counts share a record, up to the next branch or call.
static void write_exact_fall_throughs(FILE *out, const FlatCounts *flat)
{
    CodeMap *code = flat->target->code;
    FallThrough record = {0};
    for (guint i = 0; i < flat->ranges->len; i++) {
        const CountedRange *range = &g_array_index(flat->ranges, CountedRange, i);
        for (const CodeInstruction *insn = code_map_from(code, range->first);
             insn && insn->address <= range->last; insn = code_map_next(code, insn)) {
            uint64_t count = count_fall_throughs(flat, insn, range->count);
            if (insn->address != record.last || count != record.count) {
                write_fall_through(out, record);
                record = (FallThrough){.first = insn->address, .count = count};
            }
            record.last = insn->address + insn->length;

            if (insn->class != INSTRUCTION_PLAIN) {
                write_fall_through(out, record);
                record = (FallThrough){0};
            }
        }
    }
    write_fall_through(out, record);
}

// An LBR range runs from one taken branch to the next, which is just what an F record means. But no range
// crosses a call, so the edge from a call into the next block comes from the returns.
static void write_sampled_fall_throughs(FILE *out, const FlatCounts *flat, const TargetCounts *counts)
{
    g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
    const ContextGroup *group = context_groups_at(groups, 0);
    uint64_t starts = 0; // of the ranges that begin at one address
    for (const Counter *range = group->ranges; range < group->ranges + group->range_count; range++) {
        if (range->from < range->to)
            write_fall_through(out,
                               (FallThrough){.first = range->from, .last = range->to, .count = range->count});

        starts += range->count;
        if (range + 1 < group->ranges + group->range_count && range[1].from == range->from)
            continue;

        // A sample's newest branch has no range, so there can be more returns than ranges that follow them.
        const CodeInstruction *call = code_map_before(flat->target->code, range->from);
        if (call && code_instruction_is_call(call) && call->address + call->length == range->from &&
            has_successor(flat->target, call))
            write_fall_through(out, (FallThrough){.first = call->address,
                                                  .last = range->from,
                                                  .count = MIN(starts, count_returns(flat, call))});
        starts = 0;
    }
}

bool bolt_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(TargetCounts) counts = target_sum_collect(job, SUM_FLAT, error);
    if (!counts)
        return false;

    g_autoptr(FlatCounts) flat = flat_counts_new(counts);
    write_branches(out, flat);
    if (counts->is_exact)
        write_exact_fall_throughs(out, flat);
    else
        write_sampled_fall_throughs(out, flat, counts);
    return true;
}
