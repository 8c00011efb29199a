// The memo is an automaton that is built as the trace needs it:
//
//     state  all that the decoder knows: the next basic block, the return stack, the memory map and the bias
//     word   the next few TNT bits, with the TIP that follows them if there is one
//     step   what one word does in one state: the next state, and the fragment of flow that ran
//
// A loop `while (next_token()) table[kind]();` might repeat the word "taken, return, taken, TIP table[2]" in
// the state "in the loop, called from main". The first time, learn_step() walks the graph and stores the
// basic blocks and transfers as a fragment. From then on the word costs one lookup, with no branch that
// depends on the traced program, and the flow gets only the fragment's id.
//
// Whatever is rare, or does not fit the code, ends the memo's run, and is left to the fast and slow paths.
#include "decode/pt/flow_memo.h"

#include "decode/pages.h"
#include "decode/pt/flow_state.h"

#include <string.h>

enum {
    // More bits make fewer lookups, but many more distinct words where branches vary.
    WORD_BITS = 10,
    WORD_TARGET_SHIFT = 16,
    WORD_WITHOUT_TARGET = 1 << (WORD_TARGET_SHIFT - 1),

    STEP_SLOT_BITS = 17,
    STEP_SLOTS = 1 << STEP_SLOT_BITS,
    PROBE_STRIDE = 0x9e37, // odd and large, since one word fills neighbouring slots for consecutive states
    MAX_STATES = 1 << 16,
    MAX_RETURNS = 1 << 16,
    MAX_FRAGMENT_BLOCKS = 127,
    MAX_TABLE_BLOCKS = 1 << 20,
    MAX_TABLE_EVENTS = 1 << 18,
    // Keeps a PSB block below MAX_PATH_BLOCKS, a limit that fragments would escape.
    MAX_MEMO_BLOCK_BYTES = 128 << 10,
};

// Learning is slower than plain decoding, and on cold code it never pays. So it is paid for from a credit,
// whose unit is about what one hit saves. Hits earn credit, and so does a small share of all decoding, which
// lets the memo try again now and then, and bounds what it can cost.
enum {
    MISS_COST = 16,
    RUN_COST = 8,
    WORDS_PER_FREE_CREDIT = 48,
    CREDIT_TO_RESUME = 256 * MISS_COST,
    FIRST_CREDIT = 4096 * MISS_COST,
    MAX_CREDIT = 32768 * MISS_COST,
};

// An entry of the return stack together with all entries below it. Id 0 is the empty stack.
typedef struct {
    uint64_t bias;
    BlockId call;
    uint16_t below, depth;
} ReturnNode;

typedef struct {
    uintptr_t key; // flow_target_key()
    uint64_t bias;
    BlockId block;
    uint32_t returns; // a ReturnNode
} MemoState;

typedef struct {
    uint64_t word; // never 0, which marks a free slot
    uint16_t state, next_state;
    FragmentId fragment;
    uint16_t instructions;
} MemoStep;

struct FlowMemo {
    // Open-addressed hash tables. The slots of the last two contain ids, or 0.
    MemoStep steps[STEP_SLOTS];
    uint16_t state_slots[2 * MAX_STATES];
    uint16_t return_slots[2 * MAX_RETURNS];

    MemoState states[MAX_STATES];
    ReturnNode returns[MAX_RETURNS];
    uint32_t state_count, return_count;

    FragmentTable table;
    uint32_t fragment_count, block_count, event_count;

    int64_t credit;

    // For the current PSB block.
    GByteArray *packed_bits; // the TNT bits, eight to a byte, the first in the lowest bit
    GArray *ids;             // FragmentId; its length is a capacity
    uint32_t id_count;
};

// A position in the PSB block, and the state there.
typedef struct {
    const PacketEvent *packet;
    uint32_t bit;
    uint32_t state;
    uint32_t instructions;
    FragmentId *id;
} MemoCursor;

FlowMemo *flow_memo_new(void)
{
    FlowMemo *memo = pages_populate(g_new0(FlowMemo, 1));
    memo->state_count = memo->return_count = 1;
    memo->table = (FragmentTable){
        .fragments = g_new(Fragment, MAX_FRAGMENTS),
        .path = g_new(BlockId, MAX_TABLE_BLOCKS),
        .events = g_new(FlowEvent, MAX_TABLE_EVENTS),
    };
    memo->credit = FIRST_CREDIT;
    memo->packed_bits = g_byte_array_new();
    memo->ids = g_array_new(false, false, sizeof(FragmentId));
    return memo;
}

void flow_memo_free(FlowMemo *memo)
{
    if (!memo)
        return;
    g_free(memo->table.fragments);
    g_free(memo->table.path);
    g_free(memo->table.events);
    g_byte_array_unref(memo->packed_bits);
    g_array_unref(memo->ids);
    g_free(memo);
}

// Whether one more step, or the state at the start of a run, might not fit.
static bool is_full(const FlowMemo *memo)
{
    return memo->fragment_count == MAX_FRAGMENTS || memo->state_count == MAX_STATES ||
           memo->return_count + MAX_FRAGMENT_BLOCKS >= MAX_RETURNS ||
           memo->block_count + MAX_FRAGMENT_BLOCKS >= MAX_TABLE_BLOCKS ||
           memo->event_count + MAX_FRAGMENT_BLOCKS >= MAX_TABLE_EVENTS;
}

void flow_memo_make_room(FlowMemo *memo)
{
    if (!is_full(memo))
        return;

    memset(memo->steps, 0, sizeof memo->steps);
    memset(memo->state_slots, 0, sizeof memo->state_slots);
    memset(memo->return_slots, 0, sizeof memo->return_slots);
    memo->state_count = memo->return_count = 1;
    memo->fragment_count = memo->block_count = memo->event_count = 0;
}

static void pack_bits(FlowMemo *memo, const PacketScan *packets)
{
    // Words are loaded eight bytes at a time.
    size_t size = (packets->bit_count + 7) / 8;
    uint8_t *packed = g_byte_array_set_size(memo->packed_bits, (guint)(size + sizeof(uint64_t)))->data;
    memset(packed + size, 0, sizeof(uint64_t));

    // The multiplication gathers the lowest bits of eight bytes in the top byte.
    const uint8_t *bits = packets->bits;
    for (size_t i = 0; i < size; i++) {
        uint64_t eight;
        memcpy(&eight, bits + 8 * i, sizeof eight);
        packed[i] = (uint8_t)((eight & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56);
    }
}

bool flow_memo_begin_block(FlowDecoder *decoder)
{
    FlowMemo *memo = decoder->memo;
    const PacketScan *packets = decoder->packets;
    uint32_t most_words = packets->packet_count + packets->bit_count / WORD_BITS;
    memo->credit = MIN(memo->credit + most_words / WORDS_PER_FREE_CREDIT, MAX_CREDIT);
    if (memo->credit < CREDIT_TO_RESUME || decoder->now.psb->size > MAX_MEMO_BLOCK_BYTES)
        return false;

    pack_bits(memo, packets);
    if (memo->ids->len < most_words)
        g_array_set_size(memo->ids, most_words);
    memo->id_count = 0;
    decoder->flow.fragments = &memo->table;
    decoder->flow.fragment_ids = (FragmentId *)memo->ids->data;
    return true;
}

static uint32_t push_return(FlowMemo *memo, uint32_t below, BlockId call, uint64_t bias)
{
    for (uint32_t at = hash_three(below, call, bias);; at++) {
        uint16_t *slot = &memo->return_slots[at % G_N_ELEMENTS(memo->return_slots)];
        if (*slot == 0) {
            *slot = (uint16_t)memo->return_count++;
            memo->returns[*slot] = (ReturnNode){.bias = bias,
                                                .call = call,
                                                .below = (uint16_t)below,
                                                .depth = (uint16_t)(memo->returns[below].depth + 1)};
        }

        const ReturnNode *node = &memo->returns[*slot];
        if (node->below == below && node->call == call && node->bias == bias)
            return *slot;
    }
}

static uint16_t intern_state(FlowMemo *memo, const MemoState *wanted)
{
    for (uint32_t at = hash_three(wanted->block, wanted->returns, wanted->key);; at++) {
        uint16_t *slot = &memo->state_slots[at % G_N_ELEMENTS(memo->state_slots)];
        if (*slot == 0) {
            *slot = (uint16_t)memo->state_count++;
            memo->states[*slot] = *wanted;
        }

        const MemoState *state = &memo->states[*slot];
        if (state->block == wanted->block && state->returns == wanted->returns && state->key == wanted->key &&
            state->bias == wanted->bias)
            return *slot;
    }
}

static uint16_t save_state(FlowDecoder *decoder)
{
    const FlowProgress *now = &decoder->now;
    MemoState state = {
        .key = flow_target_key(now->memory_map, decoder->graph->blocks[now->block].mode),
        .bias = now->bias,
        .block = now->block,
    };
    for (uint32_t i = 0; i < now->return_depth; i++)
        state.returns =
            push_return(decoder->memo, state.returns, decoder->returns[i].call, decoder->returns[i].bias);
    return intern_state(decoder->memo, &state);
}

static void restore_state(FlowDecoder *decoder, const MemoState *state)
{
    FlowProgress *now = &decoder->now;
    if (state->bias != now->bias)
        flow_emit(decoder, FLOW_REBASE, state->bias);
    now->bias = state->bias;
    now->block = state->block;

    const ReturnNode *nodes = decoder->memo->returns;
    now->return_depth = nodes[state->returns].depth;
    for (const ReturnNode *node = &nodes[state->returns]; node->depth > 0; node = &nodes[node->below])
        decoder->returns[node->depth - 1] = (PendingReturn){.bias = node->bias, .call = node->call};
}

// What is left of a word while it is being learnt.
typedef struct {
    uint32_t bits; // the next in the lowest bit, and a 1 above the last
    bool has_target;
    uint64_t target;
} WordRest;

static uint64_t word_target(uint64_t word)
{
    return (uint64_t)((int64_t)word >> WORD_TARGET_SHIFT);
}

static bool take_bit(WordRest *rest)
{
    bool is_taken = rest->bits & 1;
    rest->bits >>= 1;
    return is_taken;
}

// Where flow goes after the state's block, by the rules of flow_run_block(). NO_BLOCK where the word does not
// fit.
static CachedTarget next_block(FlowDecoder *decoder, const MemoState *state, WordRest *rest)
{
    const Block *block = &decoder->graph->blocks[state->block];
    const CachedTarget misfit = {.block = NO_BLOCK};
    bool has_bit = rest->bits > 1;
    if (!block_needs_trace(block))
        return flow_successor(decoder, state->block, state->bias, true);
    if (block->exit == INSTRUCTION_CONDITIONAL)
        return has_bit ? flow_successor(decoder, state->block, state->bias, take_bit(rest)) : misfit;

    if (!has_bit) {
        rest->has_target = false;
        return *flow_resolve(decoder, rest->target, block->mode);
    }

    if (block->exit != INSTRUCTION_RETURN || !take_bit(rest) || state->returns == 0)
        return misfit;
    const ReturnNode *pending = &decoder->memo->returns[state->returns];
    return flow_successor(decoder, pending->call, pending->bias, false);
}

// Whether the block does no more than a near branch, and its call would find room on the return stack.
static bool is_plain(const FlowMemo *memo, const Block *block, const MemoState *state)
{
    if (block->flags & (BLOCK_TASK_SWITCH | BLOCK_ONLY_JUMPS))
        return false;
    return (block->link_kind != LINK_RARE || block->exit == INSTRUCTION_CONDITIONAL) &&
           memo->returns[state->returns].depth < RETURN_STACK_SIZE;
}

// Runs the word from the step's state, and fills in the rest of the step. False if the word cannot be
// memoised.
static bool learn_step(FlowDecoder *decoder, MemoStep *step)
{
    FlowMemo *memo = decoder->memo;
    const BlockTables *tables = decoder->graph->tables;
    MemoState state = memo->states[step->state];
    WordRest rest = {
        .bits = (uint32_t)(step->word % WORD_WITHOUT_TARGET),
        .has_target = !(step->word & WORD_WITHOUT_TARGET),
        .target = word_target(step->word),
    };
    BlockId *path = memo->table.path + memo->block_count;
    FlowEvent *events = memo->table.events + memo->event_count, *event = events;

    uint32_t blocks = 0, instructions = 0;
    while (rest.bits > 1 || rest.has_target) {
        const Block *block = &tables->blocks[state.block];
        if (blocks == MAX_FRAGMENT_BLOCKS || !is_plain(memo, block, &state))
            return false;
        CachedTarget next = next_block(decoder, &state, &rest);
        bool is_patched = tables->blocks[next.block].is_patched; // so the next visit may find other code
        if (next.block == NO_BLOCK || is_patched)
            return false;

        path[blocks++] = state.block;
        instructions += block->instructions;
        FlowEventKind kind = FLOW_JUMP;
        if (block->link_kind == LINK_CALL || block->link_kind == LINK_INDIRECT_CALL) {
            kind = FLOW_CALL;
            state.returns = push_return(memo, state.returns, state.block, state.bias);
        } else if (block->link_kind == LINK_RETURN) {
            kind = FLOW_RETURN;
            state.returns = memo->returns[state.returns].below;
        }
        if (kind != FLOW_JUMP || tables->functions[next.block] != tables->functions[state.block])
            *event++ = (FlowEvent){.from = state.block,
                                   .to = next.block,
                                   .instructions = instructions,
                                   .blocks = blocks,
                                   .kind = kind};
        state.block = next.block;
        state.bias = next.bias;
    }

    path[blocks] = state.block;
    *event++ = (FlowEvent){.instructions = instructions, .blocks = blocks, .kind = FLOW_FRAGMENTS_END};
    memo->table.fragments[memo->fragment_count] =
        (Fragment){.first_block = memo->block_count, .blocks = blocks, .first_event = memo->event_count};
    memo->block_count += blocks + 1;
    memo->event_count += (uint32_t)(event - events);

    step->fragment = (FragmentId)memo->fragment_count++;
    step->instructions = (uint16_t)instructions;
    step->next_state = intern_state(memo, &state);
    return true;
}

// Each lookup waits for the state that the last one gave, so the state is not hashed.
static inline size_t home_slot(uint64_t word, uint32_t state)
{
    return hash_word(word, STEP_SLOT_BITS) ^ (size_t)state;
}

// Finds or learns a step, and moves it to its home slot, which is the only slot that the inner loop tries.
static __attribute__((noinline)) bool fetch_step(FlowDecoder *decoder, uint64_t word, uint32_t state)
{
    FlowMemo *memo = decoder->memo;
    size_t home = home_slot(word, state), at = home;
    while (memo->steps[at].word != 0 && (memo->steps[at].word != word || memo->steps[at].state != state))
        at = (at + PROBE_STRIDE) % STEP_SLOTS;

    MemoStep step = memo->steps[at];
    if (step.word == 0) {
        step = (MemoStep){.word = word, .state = (uint16_t)state};
        memo->credit -= MISS_COST;
        if (memo->credit < 0 || is_full(memo) || !learn_step(decoder, &step))
            return false;
    }

    memo->steps[at] = memo->steps[home];
    memo->steps[home] = step;
    return true;
}

// Whether the packet is a target that a word can hold: in the same mode, with an address of 48 bits.
static inline bool fits_word(const PacketEvent *packet, uint8_t mode)
{
    return packet->kind == PACKET_TARGET && packet->mode == mode &&
           word_target(packet->value << WORD_TARGET_SHIFT) == packet->value;
}

// The inner loop.
static MemoCursor run_words(FlowDecoder *decoder, MemoCursor at)
{
    const MemoStep *steps = decoder->memo->steps;
    const uint8_t *packed_bits = decoder->memo->packed_bits->data;
    const uint8_t mode = decoder->graph->blocks[decoder->now.block].mode;
    // Times are passed over, unless they change the owner or the memory map.
    const uint64_t deadline = MIN(decoder->now.handover, decoder->now.memory_map_until);

    for (;;) {
        if (G_UNLIKELY(!fits_word(at.packet, mode))) {
            while (at.packet->kind == PACKET_TIME && at.packet->value < deadline)
                at.packet++;
            if (!fits_word(at.packet, mode) && at.packet->bit - at.bit <= WORD_BITS)
                return at;
        }

        // Masks in place of branches, since no CPU can predict whether a target comes next.
        uint32_t bits_ahead = at.packet->bit - at.bit, count = MIN(bits_ahead, WORD_BITS);
        uint64_t has_target = bits_ahead <= WORD_BITS, bits;
        memcpy(&bits, packed_bits + at.bit / 8, sizeof bits);
        uint64_t end_mark = UINT64_C(1) << count;
        uint64_t word = (bits >> at.bit % 8 & (end_mark - 1)) | end_mark |
                        (at.packet->value << WORD_TARGET_SHIFT & -has_target) |
                        (WORD_WITHOUT_TARGET & (has_target - 1));

        const MemoStep *step = &steps[home_slot(word, at.state)];
        if (G_UNLIKELY(step->word != word || step->state != at.state) && !fetch_step(decoder, word, at.state))
            return at;

        at.packet += has_target;
        at.bit += count;
        at.state = step->next_state;
        at.instructions += step->instructions;
        *at.id++ = step->fragment;
    }
}

// Of the times from `first` up to the next packet, takes the last.
static void take_last_time(FlowDecoder *decoder, const PacketEvent *first)
{
    FlowProgress *now = &decoder->now;
    for (const PacketEvent *packet = now->packet; packet > first; packet--) {
        if (packet[-1].kind == PACKET_TIME) {
            now->time = packet[-1].value;
            flow_emit(decoder, FLOW_TIME, now->time);
            return;
        }
    }
}

bool flow_memo_run(FlowDecoder *decoder)
{
    FlowMemo *memo = decoder->memo;
    FlowProgress *now = &decoder->now;
    if (memo->credit <= 0 || is_full(memo))
        return false;
    // Fragments cannot be taken back, and the memo's return stack does not wrap round as the CPU's does.
    if (now->on_probation || now->return_depth >= RETURN_STACK_SIZE)
        return true;

    FragmentId *first_id = &g_array_index(memo->ids, FragmentId, memo->id_count);
    MemoCursor start = {.packet = now->packet, .bit = now->bit, .state = save_state(decoder), .id = first_id};
    MemoCursor end = run_words(decoder, start);
    uint32_t count = (uint32_t)(end.id - first_id);
    memo->credit += (int64_t)count - RUN_COST - now->return_depth / 2;
    if (count == 0)
        return true;

    flow_emit_transfer(decoder, FLOW_FRAGMENTS, memo->id_count, memo->id_count + count);
    memo->id_count += count;
    now->length.instructions += end.instructions;
    flow_emit(decoder, FLOW_FRAGMENTS_END, 0);
    restore_state(decoder, &memo->states[end.state]);

    // The inner loop looks past times whose turn has not come.
    now->bit = end.bit;
    now->packet = end.packet;
    while (now->packet > start.packet && now->packet[-1].bit > now->bit)
        now->packet--;
    take_last_time(decoder, start.packet);
    now->confirmed = now->length;
    return true;
}
