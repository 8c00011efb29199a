#include "unwind/lbr/locator.h"

// Some C libraries jump over a lock prefix while there is one thread.
static bool skips_prefix(Binary *binary, const CodeInstruction *insn, uint64_t address)
{
    size_t size;
    return insn->address + 1 == address && insn->length > 1 &&
           *binary_code(binary, insn->address, &size) == X86_LOCK_PREFIX;
}

static void find_instructions(Scope *scope, LocatedAddress *located)
{
    CodeMap *map = scope_code(scope, place_binary(located->place));
    uint64_t address = place_address(located->place);
    located->has_code = code_map_covers(map, address);
    if (!located->has_code && !code_map_covers(map, address - 1))
        return;

    located->insn = code_map_at(map, address);
    const CodeInstruction *before;
    if (located->insn && !located->insn->is_first)
        before = located->insn - 1;
    else
        before = code_map_before(map, address);

    if (scope->is_one_binary)
        located->before = located->insn ? before : NULL;
    else if (before && before->address + before->length == address)
        located->before = before;
    else if (before &&
             skips_prefix(image_binary(scope->image, place_binary(located->place)), before, address))
        located->insn = before;
}

void locator_fill(const Locator *locator, uint64_t address, LocatedAddress *located)
{
    Scope *scope = locator->scope;
    *located = (LocatedAddress){
        .address = address,
        .memory_map = locator->memory_map,
        .place = memory_map_place(locator->memory_map, address),
        .in_kernel = (int64_t)address <= 0, // perf hides the kernel's addresses from some users as 0
    };

    BinaryId id = place_binary(located->place);
    if (!scope->is_one_binary || id == scope->binary)
        find_instructions(scope, located);
    if (scope->is_one_binary)
        return;

    Binary *binary = image_binary(scope->image, id);
    const Function *function = binary_function_at(binary, place_address(located->place));
    located->entry = image_function_entry(scope->image, located->place);
    located->role = (uint8_t)(function ? function->role : FUNCTION_ORDINARY);
    located->in_kernel |= binary_info(binary)->kind == BINARY_KERNEL;
}
