#include "decode/pt/graph.h"

#include "decode/hash.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_BLOCKS = 1 << 24, // address space is reserved for them; memory is used only as they come
    MAX_BLOCK_INSTRUCTIONS = 128,
    LONGEST_CALL = 8,
    FIRST_SLOTS = 1024,
};

struct GraphBuilder {
    GMutex lock;
    uint32_t count, slot_mask;
    BlockId *slots;
    GHashTable *function_numbers;
    GStringChunk *lengths;
    InstructionReader *reader;
};

static const size_t reserved_bytes = MAX_BLOCKS * (sizeof(Link) + sizeof(Block));

Graph *graph_new(const Image *image, GError **error)
{
    Link *links = mmap(NULL, reserved_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (links == MAP_FAILED) {
        error_fail(error, "cannot reserve address space for decoding: %s", g_strerror(errno));
        return NULL;
    }
    GraphBuilder *builder = g_new0(GraphBuilder, 1);
    g_mutex_init(&builder->lock);
    builder->count = 1;
    builder->slots = g_new0(BlockId, FIRST_SLOTS);
    builder->slot_mask = FIRST_SLOTS - 1;
    builder->function_numbers = g_hash_table_new(NULL, NULL);
    builder->lengths = g_string_chunk_new(1 << 16);
    builder->reader = instruction_reader_new();
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){links, (Block *)(links + MAX_BLOCKS), image, builder};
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
    g_free(builder);
    munmap(graph->links, reserved_bytes);
    g_free(graph);
}

// `cut` is the number of instructions of a cut block, and 0 for a whole one.
static BlockId *slot_of(const Graph *graph, Place place, unsigned mode, unsigned cut)
{
    const GraphBuilder *builder = graph->builder;
    for (uint32_t at = hash_three(place, mode, cut);; at++) {
        BlockId *slot = &builder->slots[at & builder->slot_mask];
        const Block *block = &graph->blocks[*slot];
        if (*slot == NO_BLOCK || (block->place == place && block->mode == mode &&
                                  (block->is_cut ? block->instructions : 0U) == cut))
            return slot;
    }
}

static void index_block(const Graph *graph, BlockId id)
{
    const Block *block = &graph->blocks[id];
    *slot_of(graph, block->place, block->mode, block->is_cut ? block->instructions : 0) = id;
}

static BlockId add_block(Graph *graph, const Block *block, LinkKind kind)
{
    GraphBuilder *builder = graph->builder;
    if (builder->count == MAX_BLOCKS)
        return NO_BLOCK;
    if (builder->count > builder->slot_mask / 2) {
        builder->slot_mask = builder->slot_mask * 4 + 3;
        g_free(builder->slots);
        builder->slots = g_new0(BlockId, (size_t)builder->slot_mask + 1);
        for (BlockId id = 1; id < builder->count; id++)
            index_block(graph, id);
    }
    BlockId id = builder->count++;
    void *function = GSIZE_TO_POINTER(block->function);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->function_numbers, function));
    if (number == 0)
        g_hash_table_insert(builder->function_numbers, function, GUINT_TO_POINTER(number = id));
    graph->blocks[id] = *block;
    Link *link = &graph->links[id];
    link->function = number;
    link->instructions = block->instructions;
    link->kind = kind;
    link->onwards = block_branches_directly(block);
    index_block(graph, id);
    return id;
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

static bool only_jumps(const Graph *graph, const Block *block, const Function *function)
{
    static const uint8_t drop_return_address[] = {0x48, 0x8d, 0x64,
                                                  0x24, 0x08, 0xc3}; // lea rsp, [rsp + 8]; ret
    Place target = place_plus(block_end(block), block->displacement);
    if (block->exit == INSTRUCTION_RETURN)
        return is_retpoline_exit(graph, place_plus(block_last_place(block), -4));
    // A call to the next instruction fetches its address, unless another function begins there.
    bool ends_function = function && place_address(target) == function->end;
    return block->exit == INSTRUCTION_CALL &&
           ((block->displacement == 0 && !ends_function) || is_retpoline_exit(graph, target) ||
            graph_has_bytes(graph, target, drop_return_address, sizeof drop_return_address));
}

static uint8_t function_flags(const Function *function, uint64_t address)
{
    if (!function)
        return BLOCK_NO_FUNCTION;
    unsigned flags = function->entry == address ? BLOCK_ENTRY : function->entry == 0 ? BLOCK_SPLIT_OFF : 0;
    if (function->role == ROLE_STUB)
        flags |= BLOCK_STUB;
    if (function->role == ROLE_LAZY_STUB)
        flags |= BLOCK_STUB | BLOCK_LAZY_STUB;
    if (function->role == ROLE_TASK_SWITCH && function->entry == address)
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
        return stays_in_function(graph, block, function, 0) &&
                       stays_in_function(graph, block, function, block->displacement)
                   ? LINK_CONDITIONAL
                   : LINK_RARE;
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

static BlockId read_block(Graph *graph, Place place, ExecutionMode mode)
{
    GraphBuilder *builder = graph->builder;
    Instruction instructions[MAX_BLOCK_INSTRUCTIONS];
    size_t size = 0;
    const uint8_t *code = code_at(graph, place, &size);
    size_t count =
        code ? instruction_read(builder->reader, code, size, mode, instructions, MAX_BLOCK_INSTRUCTIONS) : 0;
    if (count == 0)
        return NO_BLOCK;

    uint64_t address = place_address(place);
    const Function *function = binary_function_at(image_binary(graph->image, place_binary(place)), address);
    Block block = {.place = place, .function = image_function_entry(graph->image, place), .mode = mode};
    char lengths[MAX_BLOCK_INSTRUCTIONS];
    do {
        const Instruction *last = &instructions[block.instructions];
        lengths[block.instructions++] = (char)last->length;
        block.size += last->length;
        block.last_length = last->length;
        block.exit = last->class;
        block.displacement = last->displacement;
    } while (block.instructions < count && (!function || address + block.size < function->end));
    block.lengths = (const uint8_t *)g_string_chunk_insert_len(builder->lengths, lengths, block.instructions);

    block.flags = function_flags(function, address);
    if (only_jumps(graph, &block, function))
        block.flags |= BLOCK_ONLY_JUMPS;
    // A retpoline that the compiler put inline has no symbol to tell by.
    if (block.flags & BLOCK_ONLY_JUMPS && block.instructions == 1 && block.displacement != 0)
        block.flags |= BLOCK_STUB;
    return add_block(graph, &block, link_kind(graph, &block, function));
}

BlockId graph_block(Graph *graph, Place place, ExecutionMode mode)
{
    g_mutex_lock(&graph->builder->lock);
    BlockId id = *slot_of(graph, place, mode, 0);
    if (id == NO_BLOCK)
        id = read_block(graph, place, mode);
    g_mutex_unlock(&graph->builder->lock);
    return id;
}

BlockId graph_follow(Graph *graph, BlockId from, bool taken)
{
    _Atomic BlockId *link = &graph->links[from].next[taken];
    BlockId next = atomic_load_explicit(link, memory_order_acquire);
    if (next == NO_BLOCK) {
        const Block *block = &graph->blocks[from];
        next = graph_block(graph, place_plus(block_end(block), taken ? block->displacement : 0), block->mode);
        atomic_store_explicit(link, next, memory_order_release);
    }
    return next;
}

BlockId graph_cut(Graph *graph, BlockId whole, unsigned instructions)
{
    Block cut = graph->blocks[whole];
    g_mutex_lock(&graph->builder->lock);
    BlockId id = *slot_of(graph, cut.place, cut.mode, instructions);
    if (id == NO_BLOCK) {
        cut.is_cut = true;
        cut.instructions = (uint8_t)instructions;
        cut.last_length = cut.lengths[instructions - 1];
        cut.exit = INSTRUCTION_PLAIN;
        cut.displacement = 0;
        cut.size = 0;
        for (unsigned i = 0; i < instructions; i++)
            cut.size += cut.lengths[i];
        id = add_block(graph, &cut, LINK_RARE);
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
    if (function) {
        BlockId id = graph_block(graph, place_make(binary, function->start), after->mode);
        while (id != NO_BLOCK && block_end(&graph->blocks[id]) < after->place)
            id = graph_follow(graph, id, false);
        if (id != NO_BLOCK && block_end(&graph->blocks[id]) == after->place)
            return calls_and_returns_to(&graph->blocks[id], after->place) ? id : NO_BLOCK;
    }
    // With no known instruction to read on from, take the likeliest length that fits.
    static const uint8_t lengths[] = {5, 6, 2, 3, 7, 4, LONGEST_CALL};
    for (size_t i = 0; i < sizeof lengths; i++) {
        BlockId id = graph_block(graph, place_plus(after->place, -lengths[i]), after->mode);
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
