// The control-flow graph: the basic blocks that a trace has run, each read from the code once, and linked to
// their successors as those are first followed.
// Blocks belong to binaries, so all processes share them. Any thread may use the graph; blocks never move.
#pragma once

#include "decode/image/image.h"
#include "decode/x86/instruction.h"

#include <stdatomic.h>

typedef uint32_t BlockId;

#define NO_BLOCK 0

// How the decoder's fast path may leave a block.
typedef enum {
    LINK_CONDITIONAL, // both successors are in the same function
    LINK_STRAIGHT,    // jumps or falls through within the function
    LINK_TAIL_JUMP,
    LINK_CALL,
    LINK_RETURN,
    LINK_INDIRECT_CALL,
    LINK_INDIRECT_JUMP,
    LINK_RARE, // only the slow path may run the block
} LinkKind;

// A block's id with the block's LinkKind in the bits above, so that one load tells the fast path both which
// block comes next and how to leave that block.
typedef uint32_t Edge;

#define BLOCK_ID_BITS 24

static inline BlockId edge_block(Edge edge)
{
    return edge & ((1U << BLOCK_ID_BITS) - 1);
}

static inline LinkKind edge_kind(Edge edge)
{
    return (LinkKind)(edge >> BLOCK_ID_BITS);
}

// A block's edges: [0] to the block after its last instruction, [1] to its direct target. 0 until followed.
typedef struct {
    _Atomic Edge next[2];
} Links;

enum {
    BLOCK_ENTRY = 1,        // starts its function
    BLOCK_STUB = 2,         // only passes control on
    BLOCK_LAZY_STUB = 4,    // a stub that enters the dynamic linker
    BLOCK_NO_FUNCTION = 8,  // nothing says where functions begin and end here
    BLOCK_SPLIT_OFF = 16,   // a split-off part, such as a cold part, of an unknown function
    BLOCK_TASK_SWITCH = 32, // starts __switch_to
    BLOCK_ONLY_JUMPS = 64,  // its call or return acts as a jump, as in a retpoline
    BLOCK_SWITCHES_STACK =
        128, // its return or indirect jump follows a load of the stack pointer, as in longjmp
};

// A block ends at its first branch, at its function's end, or at a length limit. Blocks may overlap.
typedef struct {
    Place place;
    Place function;         // its entry; see image_function_entry()
    const uint8_t *lengths; // of each instruction
    int32_t displacement;   // of the last instruction
    uint16_t size;
    uint8_t instructions;
    uint8_t last_length;
    uint8_t exit; // InstructionClass of the last instruction
    uint8_t mode; // ExecutionMode
    uint8_t flags;
    uint8_t link_kind;
    bool is_cut : 1;       // made by graph_cut()
    bool is_patched : 1;   // made by graph_patched_block(); `revision` then only tells its versions apart
    bool is_generated : 1; // by a JIT
    bool has_prologue : 1; // it sets up a frame. Known only in generated code.
    Revision revision : 24;
} Block;

#define MAX_BLOCKS (1U << BLOCK_ID_BITS)

// All indexed by BlockId. The fields that the fast path needs have dense arrays of their own, to fit the
// CPU's caches, and one pointer reaches them all. Address space is reserved for the whole; memory is used
// only as blocks are added.
typedef struct {
    Links links[MAX_BLOCKS];
    uint32_t functions[MAX_BLOCKS]; // equal for the blocks of one function
    uint8_t instructions[MAX_BLOCKS];
    Block blocks[MAX_BLOCKS];
} BlockTables;

typedef struct GraphBuilder GraphBuilder;

typedef struct {
    BlockTables *tables;
    Block *blocks; // short for tables->blocks
    const Image *image;
    GraphBuilder *builder;
} Graph;

Graph *graph_new(const Image *image, GError **error);
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static inline Edge graph_edge(const Graph *graph, BlockId block)
{
    return block | (Edge)graph->blocks[block].link_kind << BLOCK_ID_BITS;
}

// The block that starts at `place`. NO_BLOCK where there is no instruction, where the kernel patched its code
// during the recording, and when the graph is full.
BlockId graph_block(Graph *graph, Place place, Revision revision, ExecutionMode mode);

// The one instruction that was at `place` at `time`; NO_BLOCK unless the kernel patched its code there.
// No edge leads to such a block, since the next visit may find another.
BlockId graph_patched_block(Graph *graph, Place place, ExecutionMode mode, uint64_t time);

// The block's successor, which is read and linked at first use. NO_BLOCK unless it lies in the same binary,
// with no seam between; the memory map must then be asked.
// For a block without a branch, both values of `taken` give the next block.
BlockId graph_follow(Graph *graph, BlockId from, bool taken);

// A block made of the first instructions of `whole`, for flow that stops in the middle of it.
BlockId graph_cut(Graph *graph, BlockId whole, unsigned instructions);

// The block whose call returns to `site`, or NO_BLOCK if no call lies before it.
BlockId graph_call_before(Graph *graph, BlockId site);

// Whether all jumps out of the function that begins with the block go directly to `target`.
bool graph_only_jumps_to(Graph *graph, BlockId entry, Place target);

// Whether the function that begins with the block parks its caller; see stack_pointer_is_swapped(). A
// function that begins by jumping to another stands for that one.
bool graph_swaps_stacks(Graph *graph, BlockId entry);

// Whether the code at `place` begins with these bytes.
bool graph_has_bytes(const Graph *graph, Place place, const uint8_t *bytes, size_t size);

// The revision in which to read the block and the code around it.
static inline Revision block_revision(const Block *block)
{
    return block->is_patched ? 0 : block->revision;
}

static inline Place block_end(const Block *block)
{
    return block->place + block->size;
}

static inline Place block_last_place(const Block *block)
{
    return block_end(block) - block->last_length;
}

// Whether the trace must say where flow goes after the block.
static inline bool block_needs_trace(const Block *block)
{
    return block->exit != INSTRUCTION_PLAIN && block->exit != INSTRUCTION_PTWRITE &&
           block->exit != INSTRUCTION_JUMP && block->exit != INSTRUCTION_CALL;
}

// Whether the block's last instruction must have branched for flow to go on at `next`.
static inline bool block_took_branch(const Block *block, Place next)
{
    if (block->exit == INSTRUCTION_CONDITIONAL)
        return next != block_end(block);
    return block->exit != INSTRUCTION_PLAIN && block->exit != INSTRUCTION_PTWRITE;
}

// Whether flow can only continue at the block's direct target.
static inline bool block_branches_directly(const Block *block)
{
    return block->exit == INSTRUCTION_JUMP || block->exit == INSTRUCTION_CALL;
}
