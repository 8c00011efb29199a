#include "decode/pt/filter.h"
#include "decode/pt/flow_state.h"

// A deferred TIP follows the TNT packet that holds the later bits, and that has at most this many.
enum {
    MAX_DEFERRED_BITS = 47
};

// In blocks. Code that goes round a longer one without trace runs until the path is full.
enum {
    LONGEST_LOOP = 1 << 15
};

static const Block *block_of(const FlowDecoder *decoder, BlockId id)
{
    return &decoder->graph->blocks[id];
}

uint64_t flow_address(const FlowDecoder *decoder)
{
    return place_address(block_of(decoder, decoder->now.block)->place) + decoder->now.bias;
}

const CachedTarget *flow_resolve(FlowDecoder *decoder, uint64_t address, ExecutionMode mode)
{
    const MemoryMap *memory_map = decoder->now.memory_map;
    CachedTarget *target = &decoder->targets[flow_target_slot(address)];
    if (target->address == address && target->key == flow_target_key(memory_map, mode))
        return target;
    Region region = memory_map_region(memory_map, address);
    Place place = place_make(region.binary, address - region.bias);
    *target =
        (CachedTarget){.address = address, .key = flow_target_key(memory_map, mode), .binary = region.binary};
    target->bias = address - place_address(place);
    target->block = graph_block(decoder->graph, place, mode);
    target->link_kind = block_of(decoder, target->block)->link_kind;
    return target;
}

// The direct successor of the block at `from`.
static CachedTarget successor(FlowDecoder *decoder, BlockId from, uint64_t bias, bool taken)
{
    const Block *block = block_of(decoder, from);
    uint64_t address =
        place_address(block->place) + bias + block->size + (uint64_t)(taken ? block->displacement : 0);
    BlockId next = graph_follow(decoder->graph, from, taken);
    if (next == NO_BLOCK)
        return *flow_resolve(decoder, address, block->mode);
    return (CachedTarget){.address = address, .bias = bias, .block = next};
}

static void move_to(FlowDecoder *decoder, const CachedTarget *target)
{
    FlowProgress *now = &decoder->now;
    if (target->block == NO_BLOCK) {
        size_t size = 0;
        Binary *binary = image_binary(decoder->graph->image, target->binary);
        bool has_bytes = binary_code(binary, target->address - target->bias, &size) != NULL;
        flow_lose(decoder, has_bytes ? GAP_WRONG_CODE : GAP_MISSING_CODE, target->address);
        return;
    }
    if (target->bias != now->bias)
        flow_emit(decoder, FLOW_REBASE, target->bias);
    now->bias = target->bias;
    now->block = target->block;
    now->status = STATUS_ON;
}

// Takes back the span's last FLOW_LEAVE if flow has come straight back to where it said.
static bool cancel_leave(FlowDecoder *decoder, Place place)
{
    FlowMark *length = &decoder->now.length;
    FlowEvent *first = &decoder->flow.events[flow_open_span(decoder)->first_event];
    FlowEvent *end = &decoder->flow.events[length->events], *after = end;
    while (after > first && after[-1].kind >= FIRST_PASSIVE_EVENT)
        after--;
    if (after == first || after[-1].kind != FLOW_LEAVE || after[-1].value != place)
        return false;
    memmove(after - 1, after, (size_t)(end - after) * sizeof *after);
    length->events--;
    return true;
}

void flow_arrive(FlowDecoder *decoder, FlowEventKind how, uint64_t address, ExecutionMode mode)
{
    FlowProgress *now = &decoder->now;
    const CachedTarget *target = flow_resolve(decoder, address, mode);
    if (target->block != NO_BLOCK) {
        if (now->was_lost) {
            now->return_depth = address == now->expected ? now->return_depth : 0;
            now->probation_packet = now->packet;
            now->was_lost = false;
        }
        if (how == FLOW_ENTER || !cancel_leave(decoder, block_of(decoder, target->block)->place))
            flow_emit_transfer(decoder, how, NO_BLOCK, target->block);
        now->expected = now->interrupted = 0;
    }
    move_to(decoder, target);
    now->settled = now->length;
}

// What the block's last instruction does to the call stack.
static FlowEventKind transfer_kind(const Block *block)
{
    if (block->flags & BLOCK_ONLY_JUMPS)
        return FLOW_JUMP;
    switch (block->exit) {
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
        return FLOW_CALL;
    case INSTRUCTION_RETURN:
        return FLOW_RETURN;
    case INSTRUCTION_FAR_CALL:
        return FLOW_ENTER;
    case INSTRUCTION_FAR_RETURN:
        return FLOW_FAR_RETURN;
    default:
        return FLOW_JUMP;
    }
}

// The current block has run, and its last instruction goes where the decoder cannot follow.
static void emit_departure(FlowDecoder *decoder)
{
    const Block *block = block_of(decoder, decoder->now.block);
    FlowEventKind kind = transfer_kind(block);
    if (kind == FLOW_ENTER)
        decoder->now.expected = flow_address(decoder) + block->size;
    if (kind == FLOW_CALL || kind == FLOW_ENTER) {
        FlowEvent *leave = flow_emit(decoder, FLOW_LEAVE, block_end(block));
        leave->last_length = block->last_length;
        leave->is_call = kind == FLOW_CALL;
    } else {
        flow_emit(decoder, kind == FLOW_RETURN ? FLOW_EXIT : kind == FLOW_JUMP ? FLOW_LEAVE : kind, NO_PLACE);
    }
    decoder->now.status = STATUS_OFF;
}

// Runs the current block, whose last instruction is a near one.
static void transfer(FlowDecoder *decoder, const CachedTarget *target)
{
    FlowProgress *now = &decoder->now;
    const uint32_t *functions = decoder->graph->tables->functions;
    const Block *block = block_of(decoder, now->block);
    flow_emit_block(decoder, now->block);
    // The CPU does not count a call to the next instruction, which only fetches its address.
    if (block->exit == INSTRUCTION_INDIRECT_CALL ||
        (block->exit == INSTRUCTION_CALL && block->displacement != 0))
        decoder->returns[now->return_depth++ % RETURN_STACK_SIZE] = (PendingReturn){now->bias, now->block};
    if (block->exit == INSTRUCTION_RETURN && now->return_depth > 0)
        now->return_depth--;

    FlowEventKind kind = transfer_kind(block);
    if (target->block == NO_BLOCK)
        emit_departure(decoder);
    else if (kind != FLOW_JUMP || functions[target->block] != functions[now->block])
        flow_emit_transfer(decoder, kind, now->block, target->block);
    move_to(decoder, target);
}

static void transfer_directly(FlowDecoder *decoder, BlockId from, uint64_t bias, bool taken)
{
    CachedTarget target = successor(decoder, from, bias, taken);
    transfer(decoder, &target);
}

static void lose_wrong_code(FlowDecoder *decoder)
{
    flow_lose(decoder, GAP_WRONG_CODE, flow_address(decoder));
}

static const PacketEvent *find_target(const FlowProgress *now)
{
    const PacketEvent *target = now->packet;
    while (target->kind == PACKET_TIME)
        target++;
    return target->kind == PACKET_TARGET && target->bit - now->bit <= MAX_DEFERRED_BITS ? target : NULL;
}

static void pass_target(FlowDecoder *decoder, const PacketEvent *target)
{
    FlowProgress *now = &decoder->now;
    for (; now->packet < target; now->packet++)
        flow_take_time(decoder, now->packet->value);
    now->packet = target + 1;
}

static void step_far(FlowDecoder *decoder, const PacketEvent *target)
{
    FlowProgress *now = &decoder->now;
    FlowEventKind kind = transfer_kind(block_of(decoder, now->block));
    flow_emit_block(decoder, now->block);
    emit_departure(decoder);
    if (kind == FLOW_FAR_RETURN && !address_is_kernel(target->value))
        flow_return_to_user(decoder, target->value);
    flow_arrive(decoder, kind == FLOW_ENTER ? FLOW_ENTER : FLOW_ARRIVE, target->value, target->mode);
}

static void step_by_target(FlowDecoder *decoder)
{
    const Block *block = block_of(decoder, decoder->now.block);
    PacketKind next = decoder->now.packet->kind;
    const PacketEvent *target = find_target(&decoder->now);
    if (target)
        pass_target(decoder, target);
    if (target && block->exit >= INSTRUCTION_FAR_CALL) {
        step_far(decoder, target);
    } else if (target) {
        transfer(decoder, flow_resolve(decoder, target->value, target->mode));
    } else if (next == PACKET_GAP || next == PACKET_END) {
        // The target was deferred, and then lost with the packets after it.
        flow_emit_block(decoder, decoder->now.block);
        emit_departure(decoder);
    } else {
        lose_wrong_code(decoder);
    }
}

static void step_compressed_return(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    if (!decoder->packets->bits[now->bit]) {
        lose_wrong_code(decoder);
        return;
    }
    now->bit++;
    if (now->return_depth > 0) {
        const PendingReturn *pending = &decoder->returns[(now->return_depth - 1) % RETURN_STACK_SIZE];
        transfer_directly(decoder, pending->call, pending->bias, false);
        return;
    }
    flow_emit_block(decoder, now->block);
    emit_departure(decoder);
    flow_lose(decoder, GAP_UNKNOWN_RETURN, 0);
}

static void begin_block(FlowDecoder *decoder)
{
    if (block_of(decoder, decoder->now.block)->flags & BLOCK_TASK_SWITCH)
        flow_switch_task(decoder);
}

void flow_step(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const Block *block = block_of(decoder, now->block);
    bool has_bit = now->bit < now->packet->bit;
    begin_block(decoder);
    if (!block_needs_trace(block))
        transfer_directly(decoder, now->block, now->bias, true);
    else if (block->exit == INSTRUCTION_CONDITIONAL && has_bit)
        transfer_directly(decoder, now->block, now->bias, decoder->packets->bits[now->bit++]);
    else if (block->exit == INSTRUCTION_CONDITIONAL)
        lose_wrong_code(decoder);
    else if (block->exit == INSTRUCTION_RETURN && has_bit)
        step_compressed_return(decoder);
    else
        step_by_target(decoder);
}

// A look ahead along the code that runs without trace. It finds loops by Brent's method.
typedef struct {
    CachedTarget at;
    BlockId landmark;
    uint64_t steps;
    bool loops;
} Scout;

static Scout scout_start(const FlowDecoder *decoder)
{
    return (Scout){
        .at = {.address = flow_address(decoder), .bias = decoder->now.bias, .block = decoder->now.block}};
}

// False at a branch that needs trace, at missing code, and once it has gone round.
static bool scout_advance(FlowDecoder *decoder, Scout *scout)
{
    const Block *block = block_of(decoder, scout->at.block);
    if (block_needs_trace(block))
        return false;
    if ((scout->steps & (scout->steps + 1)) == 0)
        scout->landmark = scout->at.block;
    scout->steps++;
    scout->at = successor(decoder, scout->at.block, scout->at.bias, true);
    scout->loops = scout->at.block == scout->landmark;
    return scout->at.block != NO_BLOCK && !scout->loops;
}

// How many of the block's instructions lie before the offset; -1 unless one of them starts there.
static int instructions_before(const Block *block, uint64_t offset)
{
    for (int count = 0; offset < block->size && count < block->instructions;
         offset -= block->lengths[count++])
        if (offset == 0)
            return count;
    return -1;
}

bool flow_can_reach(FlowDecoder *decoder, uint64_t address)
{
    Scout scout = scout_start(decoder);
    do {
        if (instructions_before(block_of(decoder, scout.at.block), address - scout.at.address) >= 0)
            return true;
    } while (scout_advance(decoder, &scout));
    return scout.at.block == NO_BLOCK;
}

bool flow_run_to(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    if (now->status == STATUS_ON && !flow_can_reach(decoder, address))
        lose_wrong_code(decoder);
    while (now->status == STATUS_ON) {
        const Block *block = block_of(decoder, now->block);
        int count = instructions_before(block, address - flow_address(decoder));
        if (count == 0)
            return true;
        if (count < 0 && block_needs_trace(block)) {
            lose_wrong_code(decoder);
        } else if (count < 0) {
            flow_step(decoder);
        } else {
            begin_block(decoder);
            flow_emit_block(decoder, graph_cut(decoder->graph, now->block, (unsigned)count));
            Place rest = block->place + (address - flow_address(decoder));
            CachedTarget target = {address, .bias = now->bias,
                                   .block = graph_block(decoder->graph, rest, block->mode)};
            move_to(decoder, &target);
        }
    }
    return false;
}

void flow_run_to_disable(FlowDecoder *decoder, uint64_t target)
{
    FlowProgress *now = &decoder->now;
    // A direct branch turns tracing off when it leaves an address filter's range. Some CPUs then leave out
    // its
    // target (erratum SKL014).
    Scout scout = scout_start(decoder);
    bool is_direct = false;
    for (bool advanced = true; advanced && !is_direct;) {
        bool branches = block_branches_directly(block_of(decoder, scout.at.block));
        advanced = scout_advance(decoder, &scout);
        is_direct =
            branches && (target != 0 ? scout.at.address == target
                                     : filter_excludes(now->source->filters,
                                                       memory_map_place(now->memory_map, scout.at.address)));
    }
    if (scout.loops && !is_direct)
        lose_wrong_code(decoder);
    for (uint64_t step = is_direct; step < scout.steps && now->status == STATUS_ON; step++)
        flow_step(decoder);
    if (now->status == STATUS_ON) {
        begin_block(decoder);
        flow_emit_block(decoder, now->block);
        emit_departure(decoder);
    }
}

void flow_run_past_ptwrite(FlowDecoder *decoder)
{
    Scout scout = scout_start(decoder);
    while (block_of(decoder, scout.at.block)->exit != INSTRUCTION_PTWRITE)
        if (!scout_advance(decoder, &scout))
            return;
    for (uint64_t step = 0; step <= scout.steps && decoder->now.status == STATUS_ON; step++)
        flow_step(decoder);
}

void flow_check_for_loop(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    Scout scout = scout_start(decoder);
    while (scout_advance(decoder, &scout) && scout.steps < LONGEST_LOOP)
        continue;
    if (!scout.loops)
        return;
    FlowMark mark = now->length;
    while (mark.steps > now->settled.steps &&
           !block_needs_trace(block_of(decoder, decoder->flow.path[mark.steps - 1])))
        mark.instructions -= block_of(decoder, decoder->flow.path[--mark.steps])->instructions;
    while (mark.events > now->settled.events && decoder->flow.events[mark.events - 1].step > mark.steps)
        mark.events--;
    flow_retract(decoder, mark);
    lose_wrong_code(decoder);
}
