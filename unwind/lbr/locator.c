#include "unwind/lbr/locator.h"

// Some C libraries jump over a lock prefix while there is one thread.
static bool skips_prefix(Binary *binary, const Op *op, uint64_t address)
{
    size_t size;
    return op->address + 1 == address && op->length > 1 && *binary_code(binary, op->address, &size) == 0xf0;
}

static void find_ops(Scope *scope, Spot *spot)
{
    CodeMap *map = scope_code(scope, place_binary(spot->place));
    uint64_t address = place_address(spot->place);
    spot->has_code = code_map_covers(map, address);
    if (!spot->has_code && !code_map_covers(map, address - 1))
        return;
    spot->op = code_map_at(map, address);
    const Op *before = spot->op && !spot->op->is_first ? spot->op - 1 : code_map_before(map, address);
    if (scope->is_one_binary)
        spot->before = spot->op ? before : NULL;
    else if (before && before->address + before->length == address)
        spot->before = before;
    else if (before && skips_prefix(image_binary(scope->image, place_binary(spot->place)), before, address))
        spot->op = before;
}

void locator_fill(const Locator *locator, uint64_t address, Spot *spot)
{
    Scope *scope = locator->scope;
    *spot = (Spot){
        .address = address,
        .layout = locator->layout,
        .place = layout_place(locator->layout, address),
        .in_kernel = (int64_t)address <= 0, // perf hides the kernel's addresses from some users as 0
    };
    BinaryId id = place_binary(spot->place);
    if (!scope->is_one_binary || id == scope->binary)
        find_ops(scope, spot);
    if (scope->is_one_binary)
        return;
    Binary *binary = image_binary(scope->image, id);
    const Function *function = binary_function_at(binary, place_address(spot->place));
    spot->entry = image_function_entry(scope->image, spot->place);
    spot->role = (uint8_t)(function ? function->role : ROLE_ORDINARY);
    spot->in_kernel |= binary_info(binary)->kind == BINARY_KERNEL;
}
