// Follows the code one basic block at a time, by the full rules of PT. The fast path and its caches must
// agree with this file.
#include "decode/pt/filter.h"
#include "decode/pt/flow_state.h"

// A CPU may defer a TIP until after the TNT packet that it is filling, which has at most this many later
// bits.
enum {
    MAX_DEFERRED_BITS = 47
};

// In basic blocks. A longer loop that uses no trace is not detected, and runs until the path is full.
enum {
    LONGEST_LOOP = 1 << 15
};

enum {
    MAX_RESTART_PACKETS = 8 // an interrupt, a stop and a start, with times between them
};

static const Block *block_of(const FlowDecoder *decoder, BlockId id)
{
    return &decoder->graph->blocks[id];
}

uint64_t flow_address(const FlowDecoder *decoder)
{
    return place_address(block_of(decoder, decoder->now.block)->place) + decoder->now.bias;
}

static const CachedTarget *resolve_in(FlowDecoder *decoder, const MemoryMap *memory_map, uint64_t address,
                                      ExecutionMode mode)
{
    CachedTarget *target = &decoder->targets[flow_target_slot(address)];
    if (target->address == address && target->key == flow_target_key(memory_map, mode))
        return target;

    Region region = memory_map_region(memory_map, address);
    Place place = place_make(region.binary, address - region.bias);
    *target =
        (CachedTarget){.address = address, .key = flow_target_key(memory_map, mode), .binary = region.binary};
    target->bias = address - place_address(place);
    target->block = graph_block(decoder->graph, place, region.revision, mode);
    if (target->block == NO_BLOCK) {
        // Patched code depends on the time, so the answer must not be found again.
        target->block = graph_patched_block(decoder->graph, place, mode, decoder->now.time);
        target->key = 0;
    }
    target->link_kind = block_of(decoder, target->block)->link_kind;
    return target;
}

// When the trace starts again at `address`, if it is about to stop there; else NO_TIME.
static uint64_t restart_time(const FlowDecoder *decoder, uint64_t address)
{
    const FlowProgress *now = &decoder->now;
    const PacketEvent *end = decoder->packets->packets + decoder->packets->packet_count;
    if (now->packet >= end || now->packet->bit != now->bit)
        return NO_TIME;

    uint64_t time = NO_TIME;
    end = now->packet + MIN(end - now->packet, MAX_RESTART_PACKETS);
    for (const PacketEvent *packet = now->packet; packet < end; packet++) {
        if (packet->kind == PACKET_TIME)
            time = packet->value;
        else if (packet->kind == PACKET_ENABLE && packet->value == address)
            return time;
        else if (packet->kind != PACKET_DISABLE &&
                 (packet->kind != PACKET_INTERRUPT || packet->value != address))
            break;
    }
    return NO_TIME;
}

// The software engine saves generated code when a branch has reached it, with the trace stopped. So the code
// of that branch's target is mapped only at the restart.
const CachedTarget *flow_resolve(FlowDecoder *decoder, uint64_t address, ExecutionMode mode)
{
    const FlowProgress *now = &decoder->now;
    uint64_t time =
        image_recording(decoder->graph->image)->software ? restart_time(decoder, address) : NO_TIME;
    if (time >= now->memory_map_until)
        return resolve_in(decoder, flow_memory_map_at(decoder, time), address, mode);
    return resolve_in(decoder, now->memory_map, address, mode);
}

CachedTarget flow_successor(FlowDecoder *decoder, BlockId from, uint64_t bias, bool taken)
{
    const Block *block = block_of(decoder, from);
    uint64_t address =
        place_address(block->place) + bias + block->size + (uint64_t)(taken ? block->displacement : 0);
    BlockId next = graph_follow(decoder->graph, from, taken);

    if (next == NO_BLOCK)
        return *flow_resolve(decoder, address, block->mode);
    return (CachedTarget){.address = address, .bias = bias, .block = next};
}

// The software engine knows all code that runs. So if its trace stops at an unmapped address, the fetch has
// faulted there, and nothing is missing.
static bool is_failed_fetch(const FlowDecoder *decoder, const CachedTarget *target)
{
    if (target->binary != UNMAPPED_BINARY || !image_recording(decoder->graph->image)->software)
        return false;

    // The packet that is being taken may be the one, if direct branches have led here.
    const PacketEvent *first = decoder->packets->packets, *end = first + decoder->packets->packet_count;
    for (const PacketEvent *packet = MAX(decoder->now.packet, first + 1) - 1; packet < end; packet++) {
        bool stops = packet->kind == PACKET_INTERRUPT || packet->kind == PACKET_END;
        if (stops && packet->value == target->address && packet->bit == decoder->now.bit)
            return true;
        if (packet >= decoder->now.packet && packet->kind != PACKET_TIME)
            break;
    }
    return false;
}

static void move_to(FlowDecoder *decoder, const CachedTarget *target)
{
    FlowProgress *now = &decoder->now;
    if (target->block == NO_BLOCK && is_failed_fetch(decoder, target)) {
        now->status = STATUS_OFF;
        return;
    }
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

// Takes back the span's last FLOW_LEAVE if flow has come straight back to the place that the event expected.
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
        // After a gap, the return stack is still valid only if flow resumes exactly where it left.
        if (now->was_lost) {
            if (address != now->expected) {
                flow_strand_calls(decoder);
                flow_restore_calls(decoder, address);
            }
            now->probation_packet = now->packet;
            now->was_lost = false;
        }
        if (how == FLOW_ENTER || !cancel_leave(decoder, block_of(decoder, target->block)->place))
            flow_emit_transfer(decoder, how, NO_BLOCK, target->block);
        now->expected = now->interrupted = 0;
    }

    move_to(decoder, target);
    now->confirmed = now->length;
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
    } else if (kind == FLOW_RETURN) {
        flow_emit(decoder, FLOW_EXIT, NO_PLACE);
    } else if (kind == FLOW_JUMP) {
        flow_emit(decoder, FLOW_LEAVE, NO_PLACE);
    } else {
        flow_emit(decoder, kind, NO_PLACE);
    }
    decoder->now.status = STATUS_OFF;
}

// Runs the current block, which ends in a near branch or in no branch, and moves on to `target`.
static void transfer(FlowDecoder *decoder, const CachedTarget *target)
{
    FlowProgress *now = &decoder->now;
    const uint32_t *functions = decoder->graph->tables->functions;
    const Block *block = block_of(decoder, now->block);
    flow_emit_block(decoder, now->block);

    // The CPU does not push a call to the next instruction, which code uses only to fetch its own address.
    if (block->exit == INSTRUCTION_INDIRECT_CALL ||
        (block->exit == INSTRUCTION_CALL && block->displacement != 0))
        decoder->returns[now->return_depth++ % RETURN_STACK_SIZE] =
            (PendingReturn){.bias = now->bias, .call = now->block};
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
    CachedTarget target = flow_successor(decoder, from, bias, taken);
    transfer(decoder, &target);
}

static void lose_wrong_code(FlowDecoder *decoder)
{
    flow_lose(decoder, GAP_WRONG_CODE, flow_address(decoder));
}

// The next TIP, if only times and a permissible number of TNT bits lie before it; else NULL.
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

static void run_far_branch(FlowDecoder *decoder, const PacketEvent *target)
{
    FlowProgress *now = &decoder->now;
    FlowEventKind kind = transfer_kind(block_of(decoder, now->block));
    flow_emit_block(decoder, now->block);

    // An iret to the next instruction ends no handler. The kernel uses it to serialise the CPU.
    if (kind == FLOW_FAR_RETURN &&
        target->value == flow_address(decoder) + block_of(decoder, now->block)->size) {
        move_to(decoder, flow_resolve(decoder, target->value, target->mode));
        return;
    }

    emit_departure(decoder);
    if (kind == FLOW_FAR_RETURN && !address_is_kernel(target->value))
        flow_return_to_user(decoder, target->value);
    flow_arrive(decoder, kind == FLOW_ENTER ? FLOW_ENTER : FLOW_ARRIVE, target->value, target->mode);
}

static void run_by_target(FlowDecoder *decoder)
{
    const Block *block = block_of(decoder, decoder->now.block);
    PacketKind next = decoder->now.packet->kind;
    const PacketEvent *target = find_target(&decoder->now);
    if (target)
        pass_target(decoder, target);
    if (target && block->exit >= INSTRUCTION_FAR_CALL) {
        run_far_branch(decoder, target);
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

static void run_compressed_return(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    if (!decoder->packets->bits[now->bit]) {
        lose_wrong_code(decoder);
        return;
    }

    now->bit++;
    const PendingReturn *pending = now->return_depth > 0
                                       ? &decoder->returns[(now->return_depth - 1) % RETURN_STACK_SIZE]
                                       : flow_deduce_return(decoder);
    if (pending) {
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

void flow_run_block(FlowDecoder *decoder)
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
        run_compressed_return(decoder);
    else
        run_by_target(decoder);
}

// Looks ahead along the code that runs without trace. It finds loops by Brent's method.
typedef struct {
    CachedTarget at;
    BlockId landmark; // a block passed earlier; meeting it again proves a loop
    uint64_t blocks;  // passed so far
    bool loops;
} Lookahead;

static Lookahead lookahead_start(const FlowDecoder *decoder)
{
    return (Lookahead){
        .at = {.address = flow_address(decoder), .bias = decoder->now.bias, .block = decoder->now.block}};
}

// False at a branch that needs trace, at missing code, and once a loop is found.
static bool lookahead_advance(FlowDecoder *decoder, Lookahead *ahead)
{
    const Block *block = block_of(decoder, ahead->at.block);
    if (block_needs_trace(block))
        return false;

    if ((ahead->blocks & (ahead->blocks + 1)) == 0)
        ahead->landmark = ahead->at.block;
    ahead->blocks++;
    ahead->at = flow_successor(decoder, ahead->at.block, ahead->at.bias, true);
    ahead->loops = ahead->at.block == ahead->landmark;
    return ahead->at.block != NO_BLOCK && !ahead->loops;
}

// How many of the block's instructions lie before `offset`; -1 if no instruction of the block starts there.
static int instructions_before(const Block *block, uint64_t offset)
{
    for (int count = 0; offset < block->size && count < block->instructions; count++) {
        if (offset == 0)
            return count;
        offset -= block->lengths[count];
    }
    return -1;
}

bool flow_can_reach(FlowDecoder *decoder, uint64_t address)
{
    Lookahead ahead = lookahead_start(decoder);
    do {
        if (instructions_before(block_of(decoder, ahead.at.block), address - ahead.at.address) >= 0)
            return true;
    } while (lookahead_advance(decoder, &ahead));
    return ahead.at.block == NO_BLOCK;
}

bool flow_is_in_silent_loop(FlowDecoder *decoder)
{
    Lookahead ahead = lookahead_start(decoder);
    while (lookahead_advance(decoder, &ahead))
        continue;
    if (!ahead.loops)
        return false;

    // The loop may only lie ahead. Going round once tells whether it passes the current instruction.
    uint64_t address = flow_address(decoder);
    BlockId first = ahead.at.block;
    CachedTarget at = ahead.at;
    do {
        if (instructions_before(block_of(decoder, at.block), address - at.address) >= 0)
            return true;
        at = flow_successor(decoder, at.block, at.bias, true);
    } while (at.block != first && at.block != NO_BLOCK);
    return false;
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
            flow_run_block(decoder);
        } else {
            // The address lies within the block: run the first part, and stop before the rest.
            begin_block(decoder);
            flow_emit_block(decoder, graph_cut(decoder->graph, now->block, (unsigned)count));
            Place rest = block->place + (address - flow_address(decoder));
            CachedTarget target = {.address = address,
                                   .bias = now->bias,
                                   .block =
                                       graph_block(decoder->graph, rest, block_revision(block), block->mode)};
            move_to(decoder, &target);
        }
    }
    return false;
}

void flow_run_to_disable(FlowDecoder *decoder, uint64_t target)
{
    FlowProgress *now = &decoder->now;

    // Tracing is turned off by the next branch that needs trace, or earlier by a direct branch that leaves an
    // address filter's range. Some CPUs leave out the target of such a direct branch (erratum SKL014).
    Lookahead ahead = lookahead_start(decoder);
    bool is_direct = false;
    for (bool advanced = true; advanced && !is_direct;) {
        bool branches = block_branches_directly(block_of(decoder, ahead.at.block));
        advanced = lookahead_advance(decoder, &ahead);
        if (branches && target != 0)
            is_direct = ahead.at.address == target;
        else if (branches)
            is_direct =
                filter_excludes(now->source->filters, memory_map_place(now->memory_map, ahead.at.address));
    }

    if (ahead.loops && !is_direct)
        lose_wrong_code(decoder);
    for (uint64_t i = is_direct ? 1 : 0; i < ahead.blocks && now->status == STATUS_ON; i++)
        flow_run_block(decoder);

    if (now->status == STATUS_ON) {
        begin_block(decoder);
        flow_emit_block(decoder, now->block);
        emit_departure(decoder);
    }
}

void flow_run_past_ptwrite(FlowDecoder *decoder)
{
    Lookahead ahead = lookahead_start(decoder);
    while (block_of(decoder, ahead.at.block)->exit != INSTRUCTION_PTWRITE)
        if (!lookahead_advance(decoder, &ahead))
            return;

    for (uint64_t i = 0; i <= ahead.blocks && decoder->now.status == STATUS_ON; i++)
        flow_run_block(decoder);
}

void flow_check_for_loop(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;

    Lookahead ahead = lookahead_start(decoder);
    while (lookahead_advance(decoder, &ahead) && ahead.blocks < LONGEST_LOOP)
        continue;
    if (!ahead.loops)
        return;

    // Take back the iterations of the loop: every block since the last one that used the trace.
    FlowMark mark = now->length;
    while (mark.blocks > now->confirmed.blocks &&
           !block_needs_trace(block_of(decoder, decoder->flow.path[mark.blocks - 1])))
        mark.instructions -= block_of(decoder, decoder->flow.path[--mark.blocks])->instructions;
    while (mark.events > now->confirmed.events && decoder->flow.events[mark.events - 1].blocks > mark.blocks)
        mark.events--;
    flow_retract(decoder, mark);
    lose_wrong_code(decoder);
}
