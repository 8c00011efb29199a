// Follows compressed returns in user code after a context switch in a kernel whose code is missing.
//
// The CPU has one return stack for all tasks, and the missing kernel pushes and pops an unknown part of it.
// But a compressed return still goes to the task's own caller, and that address is also one that some task
// left on the CPU's stack since the PSB. So each task's calls are kept when it is switched out:
// - a task that comes back to the same CPU gets its own calls again;
// - for a call that it made elsewhere or before the PSB, the kept calls of the function that returns are
//   the only candidates, and settle it if they all have one return address.
#include "decode/pt/flow_state.h"

enum {
    MAX_STRANDED_CALLS = 4096, // per PSB block
    SYSTEM_CALL_LENGTH = 2,
};

typedef struct {
    PendingReturn pending;
    uint64_t callee_bias;
    uint32_t callee; // the function that was running in its frame, as in BlockTables.functions
} StrandedCall;

typedef struct {
    uint64_t resume_at; // 0 once the task has gone on
    uint32_t stay;      // as in Timeslice
    uint32_t first, count;
} StrandedStack;

struct StrandedCalls {
    GArray *calls;      // StrandedCall; each stack's are outermost first
    GArray *stacks;     // StrandedStack, oldest first
    bool is_incomplete; // the CPU's stack may have user calls that were not seen
};

StrandedCalls *stranded_calls_new(void)
{
    StrandedCalls *stranded = g_new(StrandedCalls, 1);
    *stranded = (StrandedCalls){.calls = g_array_new(false, false, sizeof(StrandedCall)),
                                .stacks = g_array_new(false, false, sizeof(StrandedStack))};
    return stranded;
}

void stranded_calls_free(StrandedCalls *stranded)
{
    if (!stranded)
        return;
    g_array_unref(stranded->calls);
    g_array_unref(stranded->stacks);
    g_free(stranded);
}

void stranded_calls_reset(StrandedCalls *stranded, bool is_incomplete)
{
    g_array_set_size(stranded->calls, 0);
    g_array_set_size(stranded->stacks, 0);
    stranded->is_incomplete = is_incomplete;
}

static uint32_t current_stay(const FlowDecoder *decoder)
{
    uint32_t timeslice = flow_open_span(decoder)->timeslice;
    return timeslice == NO_TIMESLICE ? NO_TIMESLICE
                                     : decoder->now.source->timeline.timeslices[timeslice].stay;
}

void flow_strand_calls(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    StrandedCalls *stranded = decoder->stranded;
    if (!now->was_lost || now->expected == 0 || address_is_kernel(now->expected))
        return;
    if (stranded->calls->len + stranded->stacks->len > MAX_STRANDED_CALLS)
        stranded_calls_reset(stranded, true);

    StrandedStack stack = {.resume_at = now->expected,
                           .stay = current_stay(decoder),
                           .first = stranded->calls->len,
                           .count = MIN(now->return_depth, RETURN_STACK_SIZE)};
    g_array_append_val(stranded->stacks, stack);
    g_array_set_size(stranded->calls, stack.first + stack.count);

    // Each call's callee is the function that made the next.
    PendingReturn inner = {.bias = now->bias, .call = now->block};
    for (uint32_t i = stack.count; i-- > 0;) {
        StrandedCall *call = &g_array_index(stranded->calls, StrandedCall, stack.first + i);
        *call = (StrandedCall){.pending = decoder->returns[--now->return_depth % RETURN_STACK_SIZE],
                               .callee_bias = inner.bias,
                               .callee = decoder->graph->tables->functions[inner.call]};
        inner = call->pending;
    }
}

void flow_restore_calls(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    const StrandedCalls *stranded = decoder->stranded;
    uint32_t stay = current_stay(decoder);
    now->return_depth = 0;

    for (guint i = stranded->stacks->len; i-- > 0 && stay != NO_TIMESLICE;) {
        StrandedStack *stack = &g_array_index(stranded->stacks, StrandedStack, i);
        // A system call that a signal cut short runs again.
        if (stack->stay != stay ||
            (address != stack->resume_at && address != stack->resume_at - SYSTEM_CALL_LENGTH))
            continue;

        const StrandedCall *calls = &g_array_index(stranded->calls, StrandedCall, stack->first);
        for (; now->return_depth < stack->count; now->return_depth++)
            decoder->returns[now->return_depth] = calls[now->return_depth].pending;
        stack->resume_at = 0;
        return;
    }
}

static uint64_t return_address(const FlowDecoder *decoder, const PendingReturn *pending)
{
    return place_address(block_end(&decoder->graph->blocks[pending->call])) + pending->bias;
}

const PendingReturn *flow_deduce_return(const FlowDecoder *decoder)
{
    const StrandedCalls *stranded = decoder->stranded;
    uint32_t function = decoder->graph->tables->functions[decoder->now.block];
    const PendingReturn *found = NULL;
    for (guint i = 0; i < stranded->calls->len && !stranded->is_incomplete; i++) {
        const StrandedCall *call = &g_array_index(stranded->calls, StrandedCall, i);
        if (call->callee != function || call->callee_bias != decoder->now.bias)
            continue;
        if (found && return_address(decoder, found) != return_address(decoder, &call->pending))
            return NULL;
        found = &call->pending;
    }
    return found;
}
