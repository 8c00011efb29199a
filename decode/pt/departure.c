#include "decode/pt/departure.h"

// The last event before `end` that is not passive, or NULL.
static const FlowEvent *last_active(const FlowEvent *first, const FlowEvent *end)
{
    while (end > first && end[-1].kind >= FIRST_PASSIVE_EVENT)
        end--;
    return end > first ? end - 1 : NULL;
}

Departure departure_find(const FlowEvent *first, const FlowEvent *end)
{
    const FlowEvent *leave = last_active(first, end);
    if (!leave || leave->kind != FLOW_LEAVE || leave->is_call)
        return (Departure){.expected = NO_PLACE};

    // An aborted transaction goes on at its handler.
    const FlowEvent *before = last_active(first, leave);
    if (before && before->kind == FLOW_TRANSACTION_ABORT && before->instructions == leave->instructions)
        return (Departure){.expected = NO_PLACE};
    return (Departure){.expected = leave->value, .length = leave->last_length};
}

static bool follows_bytes(const Graph *graph, Place place, const uint8_t *bytes, size_t size)
{
    return place_address(place) >= size && graph_has_bytes(graph, place - size, bytes, size);
}

// Whether the system call that ends at `place` never comes back there, as sigreturn does not.
static bool ends_for_good(const Graph *graph, Place place)
{
    // Each is the end of `mov eax, NUMBER`, and the system call.
    static const uint8_t sigreturns[][6] = {
        {0x0f, 0, 0, 0, 0x0f, 0x05}, {0xad, 0, 0, 0, 0xcd, 0x80}, {0x77, 0, 0, 0, 0xcd, 0x80}};
    for (size_t i = 0; i < G_N_ELEMENTS(sigreturns); i++)
        if (follows_bytes(graph, place, sigreturns[i], sizeof sigreturns[i]))
            return true;

    const Function *function =
        binary_function_at(image_binary(graph->image, place_binary(place)), place_address(place) - 1);
    return function && function->end == place_address(place);
}

bool departure_skips_code(Departure departure, const PtConfig *config, const Graph *graph, BlockId to_id)
{
    // The kernel stops and starts tracing at different places of its own, and a filter hides code by design.
    const Block *to = &graph->blocks[to_id];
    if (departure.expected == NO_PLACE || to_id == NO_BLOCK || config->address_filter ||
        address_is_kernel(place_address(departure.expected)) || address_is_kernel(place_address(to->place)))
        return false;

    // A system call may be restarted, and sysenter comes back one instruction further on.
    if (to->place == departure.expected || to->place == departure.expected - departure.length ||
        to->place == departure.expected + departure.length)
        return false;

    // The kernel also goes to signal handlers, and to the abort handler of a restartable sequence.
    static const uint8_t rseq_signature[] = {0x53, 0x30, 0x05, 0x53};
    if (to->flags & (BLOCK_ENTRY | BLOCK_NO_FUNCTION) ||
        follows_bytes(graph, to->place, rseq_signature, sizeof rseq_signature))
        return false;
    return departure.length == 0 || !ends_for_good(graph, departure.expected);
}
