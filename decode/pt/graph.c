#include "decode/pt/graph.h"

#include "decode/address_limit.h"
#include "decode/hash.h"
#include "decode/image/seams.h"
#include "decode/pages.h"
#include "decode/x86/prologue.h"
#include "decode/x86/stack_pointer.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_BLOCK_INSTRUCTIONS = 128,
    LONGEST_CALL = 8,              // in bytes
    LONGEST_SPECULATION_TRAP = 64, // the bytes that a retpoline's call jumps over
    LONGEST_STACK_SWITCH = 1024,   // bytes of a function that switches stacks
    FIRST_SLOTS = 1024,
    NEIGHBOUR_BITS = 6,
    MAX_REVISION = 0xffffff,  // that a Block can hold
    ADDRESS_LIMIT_SHARE = 16, // under a limit, the blocks get one part in this many
};

// A slot of the hash table. Keeping the hash here saves loading the block, which is rarely in the CPU's
// cache.
typedef struct {
    BlockId block;
    uint32_t hash;
} Slot;

struct GraphBuilder {
    GMutex lock;
    uint32_t count, capacity, slot_mask;
    Slot *slots;                  // blocks by place, revision, mode and cut
    GHashTable *function_numbers; // from a function's Place to its value in BlockTables.functions
    GStringChunk *lengths;        // the storage of Block.lengths
    InstructionReader *reader;

    // Blocks are mostly read one function at a time, so the last lookup is remembered.
    const Function *last_function;
    BinaryId last_binary;
};

// The blocks come last in the tables, so room for fewer of them makes the tables shorter.
static size_t tables_size(uint32_t capacity)
{
    return offsetof(BlockTables, blocks) + capacity * sizeof(Block);
}

Graph *graph_new(const Image *image, GError **error)
{
    uint32_t capacity = (uint32_t)MIN(address_limit() / ADDRESS_LIMIT_SHARE / sizeof(Block), MAX_BLOCKS);
    BlockTables *tables = mmap(NULL, tables_size(capacity), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tables == MAP_FAILED) {
        error_fail(error, "cannot reserve address space for decoding: %s", g_strerror(errno));
        return NULL;
    }

    // A large program's blocks are visited in no order, and would miss the TLB in small pages.
    madvise(tables, tables_size(capacity), MADV_HUGEPAGE);

    GraphBuilder *builder = g_new0(GraphBuilder, 1);
    g_mutex_init(&builder->lock);
    builder->count = 1;
    builder->capacity = capacity;
    builder->slots = g_new0(Slot, FIRST_SLOTS);
    builder->slot_mask = FIRST_SLOTS - 1;
    builder->function_numbers = g_hash_table_new(NULL, NULL);
    builder->lengths = g_string_chunk_new(1 << 16);
    builder->reader = instruction_reader_new();

    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){.tables = tables, .blocks = tables->blocks, .image = image, .builder = builder};
    return graph;
}

void graph_free(Graph *graph)
{
    if (!graph)
        return;

    GraphBuilder *builder = graph->builder;
    instruction_reader_free(builder->reader);
    g_string_chunk_free(builder->lengths);
    g_hash_table_unref(builder->function_numbers);
    g_free(builder->slots);
    g_mutex_clear(&builder->lock);
    munmap(graph->tables, tables_size(builder->capacity));
    g_free(builder);
    g_free(graph);
}

// The slot of a block, or the empty slot for it, with the hash already set. `cut` is the number of
// instructions of a cut block, and 0 for a whole block.
static Slot *slot_of(const Graph *graph, Place place, Revision revision, unsigned mode, unsigned cut)
{
    const GraphBuilder *builder = graph->builder;
    // Neighbours in the code are read one after the other, so they begin their search at the same slot, which
    // is then in the CPU's cache. The hash's top bits tell them apart.
    uint32_t hash = hash_three(place >> NEIGHBOUR_BITS, mode, cut | (uint64_t)revision << 8) ^
                    (uint32_t)place << (32 - NEIGHBOUR_BITS);
    for (uint32_t at = hash;; at++) {
        Slot *slot = &builder->slots[at & builder->slot_mask];
        const Block *block = &graph->blocks[slot->block];
        if (slot->block == NO_BLOCK) {
            slot->hash = hash;
            return slot;
        }
        if (slot->hash == hash && block->place == place && block->revision == revision &&
            block->mode == mode && (block->is_cut ? block->instructions : 0U) == cut)
            return slot;
    }
}

static void grow_slots(GraphBuilder *builder)
{
    g_autofree Slot *old = builder->slots;
    uint32_t old_mask = builder->slot_mask;
    builder->slot_mask = old_mask * 4 + 3;
    builder->slots = pages_populate(g_new0(Slot, (size_t)builder->slot_mask + 1));

    for (uint32_t i = 0; i <= old_mask; i++) {
        if (old[i].block == NO_BLOCK)
            continue;
        uint32_t at = old[i].hash;
        while (builder->slots[at & builder->slot_mask].block != NO_BLOCK)
            at++;
        builder->slots[at & builder->slot_mask] = old[i];
    }
}

// A function's number is the id of the first of its blocks that was read.
static uint32_t function_number(Graph *graph, const Block *block, BlockId id)
{
    if (id > 1 && graph->blocks[id - 1].function == block->function)
        return graph->tables->functions[id - 1];

    GHashTable *numbers = graph->builder->function_numbers;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GSIZE_TO_POINTER(block->function)));
    if (number == 0) {
        number = id;
        g_hash_table_insert(numbers, GSIZE_TO_POINTER(block->function), GUINT_TO_POINTER(number));
    }
    return number;
}

static BlockId add_block(Graph *graph, Slot *slot, const Block *block)
{
    GraphBuilder *builder = graph->builder;
    if (builder->count == builder->capacity)
        return NO_BLOCK;

    BlockId id = slot->block = builder->count++;
    graph->blocks[id] = *block;
    graph->tables->functions[id] = function_number(graph, block, id);
    graph->tables->instructions[id] = block->instructions;
    if (builder->count > builder->slot_mask / 2)
        grow_slots(builder);
    return id;
}

static const Function *function_at(const Graph *graph, Place place)
{
    GraphBuilder *builder = graph->builder;
    const Function *last = builder->last_function;
    uint64_t address = place_address(place);
    if (last && builder->last_binary == place_binary(place) && address >= last->start && address < last->end)
        return last;

    builder->last_binary = place_binary(place);
    builder->last_function = binary_function_at(image_binary(graph->image, place_binary(place)), address);
    return builder->last_function;
}

static const uint8_t *code_at(const Graph *graph, Place place, size_t *size)
{
    return binary_code(image_binary(graph->image, place_binary(place)), place_address(place), size);
}

bool graph_has_bytes(const Graph *graph, Place place, const uint8_t *bytes, size_t size)
{
    size_t available = 0;
    const uint8_t *code = code_at(graph, place, &available);
    return code && available >= size && memcmp(code, bytes, size) == 0;
}

// A displacement may carry past the address bits; it must not reach the binary's id.
static Place place_plus(Place place, int64_t distance)
{
    return place_make(place_binary(place), place_address(place) + (uint64_t)distance);
}

// `mov [rsp], REGISTER; ret`, which jumps to the register.
static bool is_retpoline_exit(const Graph *graph, Place place)
{
    size_t size = 0;
    const uint8_t *code = code_at(graph, place, &size);
    return code && size >= 5 && (code[0] & 0xfb) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 0x04 &&
           code[3] == 0x24 && code[4] == 0xc3;
}

// Whether the block's direct call leads to code that returns elsewhere than to the call.
static bool calls_retpoline(const Graph *graph, const Block *block)
{
    // lea rsp, [rsp + 8]; ret
    static const uint8_t drop_return_address[] = {0x48, 0x8d, 0x64, 0x24, 0x08, 0xc3};
    Place target = place_plus(block_end(block), block->displacement);
    return is_retpoline_exit(graph, target) ||
           graph_has_bytes(graph, target, drop_return_address, sizeof drop_return_address);
}

// `int3`, `pause` or `lfence`, where a CPU that mispredicts a return is to be caught.
static bool is_speculation_trap(const Graph *graph, Place place)
{
    static const uint8_t int3[] = {0xcc}, pause[] = {0xf3, 0x90}, lfence[] = {0x0f, 0xae, 0xe8};
    return graph_has_bytes(graph, place, int3, sizeof int3) ||
           graph_has_bytes(graph, place, pause, sizeof pause) ||
           graph_has_bytes(graph, place, lfence, sizeof lfence);
}

// Whether the block's call or return is really a jump. See BLOCK_ONLY_JUMPS.
static bool only_jumps(const Graph *graph, const Block *block, const Function *function)
{
    Place target = place_plus(block_end(block), block->displacement);
    if (block->exit == INSTRUCTION_RETURN)
        return is_retpoline_exit(graph, place_plus(block_last_place(block), -4));

    // A call to the next instruction only fetches its own address, unless another function begins there.
    bool ends_function = function && place_address(target) == function->end;
    if (block->exit != INSTRUCTION_CALL || block->displacement < 0 ||
        block->displacement > LONGEST_SPECULATION_TRAP)
        return false;

    // The kernel fills the CPU's return stack buffer by calls over a trap, which never return. A retpoline
    // that ends in a return thunk looks the same, but does return.
    if (function && function->role != FUNCTION_STUB && place_address(target) < function->end &&
        is_speculation_trap(graph, block_end(block)))
        return true;
    return (block->displacement == 0 && !ends_function) || calls_retpoline(graph, block);
}

// The start of the epilogue that an interrupt has cut at `place`; else `place`.
static Place epilogue_start(const Graph *graph, Place place)
{
    for (unsigned offset = 1; offset <= LONGEST_EPILOGUE_START; offset++) {
        size_t size = 0;
        Place start = place_plus(place, -(int64_t)offset);
        const uint8_t *code = code_at(graph, start, &size);
        if (code && size > offset && stack_pointer_is_in_epilogue(code, offset))
            return start;
    }
    return place;
}

// See BLOCK_SWITCHES_STACK. An interrupt can cut a block between the load and the branch, so the search
// begins at the function's start. The kernel's own switches are known from the sideband.
static bool switches_stack(const Graph *graph, const Block *block, const Function *function)
{
    if ((block->exit != INSTRUCTION_RETURN && block->exit != INSTRUCTION_INDIRECT_JUMP) ||
        block->mode != MODE_64_BIT || block->flags & BLOCK_STUB || (int64_t)place_address(block->place) < 0)
        return false;

    bool is_near_start =
        function && place_address(block_end(block)) - function->start <= LONGEST_STACK_SWITCH;
    Place start = is_near_start ? place_make(place_binary(block->place), function->start)
                                : epilogue_start(graph, block->place);
    size_t size = 0, offset = block_last_place(block) - start;
    const uint8_t *code = code_at(graph, start, &size);
    return code && offset <= size &&
           stack_pointer_is_replaced(graph->builder->reader, code, offset, block->exit == INSTRUCTION_RETURN);
}

static uint8_t function_flags(const Function *function, uint64_t address)
{
    if (!function)
        return BLOCK_NO_FUNCTION;

    unsigned flags = 0;
    if (function->entry == address)
        flags |= BLOCK_ENTRY;
    else if (function->entry == UNKNOWN_ENTRY)
        flags |= BLOCK_SPLIT_OFF;
    if (function->role == FUNCTION_STUB)
        flags |= BLOCK_STUB;
    if (function->role == FUNCTION_LAZY_STUB)
        flags |= BLOCK_STUB | BLOCK_LAZY_STUB;
    if (function->role == FUNCTION_TASK_SWITCH && function->entry == address)
        flags |= BLOCK_TASK_SWITCH;
    return (uint8_t)flags;
}

static bool stays_in_function(const Graph *graph, const Block *block, const Function *function,
                              int32_t distance)
{
    Place place = place_plus(block_end(block), distance);
    uint64_t address = place_address(place);
    return (function && address >= function->start && address < function->end) ||
           image_function_entry(graph->image, place) == block->function;
}

static LinkKind link_kind(const Graph *graph, const Block *block, const Function *function)
{
    if (block->flags & (BLOCK_TASK_SWITCH | BLOCK_ONLY_JUMPS))
        return LINK_RARE;
    switch (block->exit) {
    case INSTRUCTION_PLAIN:
    case INSTRUCTION_PTWRITE:
    case INSTRUCTION_JUMP:
        return stays_in_function(graph, block, function, block->displacement) ? LINK_STRAIGHT
                                                                              : LINK_TAIL_JUMP;
    case INSTRUCTION_CONDITIONAL:
        if (stays_in_function(graph, block, function, 0) &&
            stays_in_function(graph, block, function, block->displacement))
            return LINK_CONDITIONAL;
        return LINK_RARE;
    case INSTRUCTION_CALL:
        return block->displacement == 0 ? LINK_RARE : LINK_CALL;
    case INSTRUCTION_RETURN:
        return LINK_RETURN;
    case INSTRUCTION_INDIRECT_CALL:
        return LINK_INDIRECT_CALL;
    case INSTRUCTION_INDIRECT_JUMP:
        return LINK_INDIRECT_JUMP;
    default:
        return LINK_RARE;
    }
}

static Stretch stretch_of(const Graph *graph, Place place)
{
    return seams_around(image_binary(graph->image, place_binary(place)), place_address(place));
}

// Completes and adds `block`, of which the place, revision and mode are set. It takes the instructions of
// `code` that begin in its first `reach` bytes.
static BlockId read_block(Graph *graph, Slot *slot, Block block, const uint8_t *code, size_t size,
                          uint64_t reach)
{
    GraphBuilder *builder = graph->builder;
    Instruction instructions[MAX_BLOCK_INSTRUCTIONS];
    size_t count =
        instruction_read(builder->reader, code, size, block.mode, instructions, MAX_BLOCK_INSTRUCTIONS);
    if (count == 0)
        return NO_BLOCK;

    Place place = block.place;
    uint64_t address = place_address(place);
    const Function *function = function_at(graph, place);
    if (function && function->entry != UNKNOWN_ENTRY)
        block.function = place_make(place_binary(place), function->entry);
    else
        block.function = image_function_entry(graph->image, place);

    uint64_t end = MIN(stretch_of(graph, place).end, function ? function->end : UINT64_MAX);
    char lengths[MAX_BLOCK_INSTRUCTIONS];
    do {
        const Instruction *last = &instructions[block.instructions];
        lengths[block.instructions++] = (char)last->length;
        block.size += last->length;
        block.last_length = last->length;
        block.exit = last->class;
        block.displacement = last->displacement;
    } while (block.instructions < count && block.size < reach && address + block.size < end);
    block.lengths = (const uint8_t *)g_string_chunk_insert_len(builder->lengths, lengths, block.instructions);

    block.flags = function_flags(function, address);
    if (only_jumps(graph, &block, function))
        block.flags |= BLOCK_ONLY_JUMPS;
    // A retpoline that the compiler put inline has no symbol that would mark it as a stub.
    if (block.flags & BLOCK_ONLY_JUMPS && block.instructions == 1 && block.displacement != 0 &&
        calls_retpoline(graph, &block))
        block.flags |= BLOCK_STUB;

    if (switches_stack(graph, &block, function))
        block.flags |= BLOCK_SWITCHES_STACK;

    block.is_generated = binary_is_generated(image_binary(graph->image, place_binary(place)));
    block.has_prologue =
        block.is_generated && prologue_saves_frame_pointer(code, block.lengths, block.instructions);

    block.link_kind = link_kind(graph, &block, function);
    return add_block(graph, slot, &block);
}

static uint64_t distance_to_patch(const Graph *graph, Place place)
{
    return binary_distance_to_patch(image_binary(graph->image, place_binary(place)), place_address(place));
}

BlockId graph_block(Graph *graph, Place place, Revision revision, ExecutionMode mode)
{
    g_mutex_lock(&graph->builder->lock);
    Slot *slot = slot_of(graph, place, revision, mode, 0);
    BlockId id = slot->block;
    if (id == NO_BLOCK) {
        size_t size = 0;
        const uint8_t *code = binary_revised_code(image_binary(graph->image, place_binary(place)), revision,
                                                  place_address(place), &size);
        uint64_t reach = distance_to_patch(graph, place);
        Block block = {.place = place, .revision = revision & MAX_REVISION, .mode = mode};
        if (code && reach > 0)
            id = read_block(graph, slot, block, code, size, reach);
    }
    g_mutex_unlock(&graph->builder->lock);
    return id;
}

BlockId graph_patched_block(Graph *graph, Place place, ExecutionMode mode, uint64_t time)
{
    if (distance_to_patch(graph, place) > 0)
        return NO_BLOCK;
    PatchedCode code =
        binary_patched_code(image_binary(graph->image, place_binary(place)), place_address(place), time);
    if (code.version > MAX_REVISION)
        return NO_BLOCK;

    g_mutex_lock(&graph->builder->lock);
    Slot *slot = slot_of(graph, place, code.version, mode, 0);
    BlockId id = slot->block;
    if (id == NO_BLOCK) {
        Block block = {
            .place = place, .revision = code.version & MAX_REVISION, .mode = mode, .is_patched = true};
        id = read_block(graph, slot, block, code.bytes, code.size, 1);
    }
    g_mutex_unlock(&graph->builder->lock);
    return id;
}

BlockId graph_follow(Graph *graph, BlockId from, bool taken)
{
    _Atomic Edge *link = &graph->tables->links[from].next[taken];
    BlockId next = edge_block(atomic_load_explicit(link, memory_order_acquire));
    if (next != NO_BLOCK)
        return next;

    const Block *block = &graph->blocks[from];
    Place target = place_plus(block_end(block), taken ? block->displacement : 0);
    Stretch stretch = stretch_of(graph, block->place);
    if (place_address(target) < stretch.start || place_address(target) >= stretch.end)
        return NO_BLOCK;

    next = graph_block(graph, target, block_revision(block), block->mode);
    atomic_store_explicit(link, graph_edge(graph, next), memory_order_release);
    return next;
}

BlockId graph_cut(Graph *graph, BlockId whole, unsigned instructions)
{
    Block cut = graph->blocks[whole];
    g_mutex_lock(&graph->builder->lock);
    Slot *slot = slot_of(graph, cut.place, cut.revision, cut.mode, instructions);
    BlockId id = slot->block;
    if (id == NO_BLOCK) {
        cut.is_cut = true;
        cut.instructions = (uint8_t)instructions;
        cut.last_length = cut.lengths[instructions - 1];
        cut.exit = INSTRUCTION_PLAIN;
        cut.displacement = 0;
        cut.size = 0;
        for (unsigned i = 0; i < instructions; i++)
            cut.size += cut.lengths[i];
        cut.link_kind = LINK_RARE;
        id = add_block(graph, slot, &cut);
    }
    g_mutex_unlock(&graph->builder->lock);
    return id;
}

static bool calls_and_returns_to(const Block *block, Place site)
{
    return (block->exit == INSTRUCTION_CALL || block->exit == INSTRUCTION_INDIRECT_CALL) &&
           block_end(block) == site;
}

BlockId graph_call_before(Graph *graph, BlockId site)
{
    const Block *after = &graph->blocks[site];
    BinaryId binary = place_binary(after->place);
    const Function *function =
        binary_function_at(image_binary(graph->image, binary), place_address(after->place) - 1);

    // x86 cannot be read backwards, so read forwards from the start of the function.
    if (function) {
        BlockId id = graph_block(graph, place_make(binary, function->start), 0, after->mode);
        while (id != NO_BLOCK && block_end(&graph->blocks[id]) < after->place)
            id = graph_follow(graph, id, false);
        if (id != NO_BLOCK && block_end(&graph->blocks[id]) == after->place)
            return calls_and_returns_to(&graph->blocks[id], after->place) ? id : NO_BLOCK;
    }

    // With no known instruction to read on from, try the lengths of a call, the likeliest first.
    static const uint8_t lengths[] = {5, 6, 2, 3, 7, 4, LONGEST_CALL};
    for (size_t i = 0; i < sizeof lengths; i++) {
        BlockId id = graph_block(graph, place_plus(after->place, -lengths[i]), 0, after->mode);
        if (id != NO_BLOCK && graph->blocks[id].instructions == 1 &&
            calls_and_returns_to(&graph->blocks[id], after->place))
            return id;
    }
    return NO_BLOCK;
}

bool graph_only_jumps_to(Graph *graph, BlockId entry, Place target)
{
    Place function = graph->blocks[entry].function;
    if (graph->blocks[entry].flags & BLOCK_NO_FUNCTION)
        return false;

    bool jumps = false;
    for (BlockId id = entry; id != NO_BLOCK && graph->blocks[id].function == function;
         id = graph_follow(graph, id, false)) {
        const Block *block = &graph->blocks[id];
        Place place = place_plus(block_end(block), block->displacement);
        bool is_jump = block->exit == INSTRUCTION_JUMP || block->exit == INSTRUCTION_CONDITIONAL;
        if (block->exit == INSTRUCTION_INDIRECT_JUMP ||
            (is_jump && place != target && image_function_entry(graph->image, place) != function))
            return false;
        jumps |= is_jump && place == target;
    }
    return jumps;
}

bool graph_swaps_stacks(Graph *graph, BlockId entry)
{
    if (entry != NO_BLOCK && graph->blocks[entry].link_kind == LINK_TAIL_JUMP)
        entry = graph_follow(graph, entry, true);
    const Block *block = &graph->blocks[entry];
    if (entry == NO_BLOCK || block->mode != MODE_64_BIT)
        return false;

    uint64_t start = place_address(block->place);
    const Function *function =
        binary_function_at(image_binary(graph->image, place_binary(block->place)), start);
    size_t size = 0;
    const uint8_t *code = code_at(graph, block->place, &size);
    if (!function || !code || function->end - start > MIN(size, LONGEST_STACK_SWITCH))
        return false;

    g_mutex_lock(&graph->builder->lock);
    bool swaps = stack_pointer_is_swapped(graph->builder->reader, code, function->end - start);
    g_mutex_unlock(&graph->builder->lock);
    return swaps;
}
