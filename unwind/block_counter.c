#include "unwind/block_counter.h"

#include "decode/appender.h"

enum {
    SLOT_COUNT = 1 << 13,
    ROW_STRIDE = 97, // spreads the rows of one block over the slots
    NEXT_STRIDE = 31,
};

typedef enum {
    BINARY_UNDECIDED,
    BINARY_IGNORED,
    BINARY_COUNTED,
} BinaryChoice;

typedef struct {
    uint32_t row;
    BlockId block;
    BlockId next; // NO_BLOCK if it is unknown, or if branches are not counted
    uint32_t count;
} CountSlot;

struct BlockCounter {
    const Block *blocks;
    const BlockFilter *filter;
    uint8_t *choices;          // BinaryChoice, by BinaryId
    Appender ranges, branches; // as in BlockCounts

    CountSlot slots[SLOT_COUNT]; // a direct-mapped cache, which spills into those
    uint16_t used_slots[SLOT_COUNT];
    uint32_t used_count;
};

static void begin_counts(BlockCounter *counter)
{
    counter->ranges = appender_start(g_array_new(false, false, sizeof(RangeCount)));
    counter->branches = appender_start(g_array_new(false, false, sizeof(BranchCount)));
}

void block_counts_clear(BlockCounts *counts)
{
    g_clear_pointer(&counts->ranges, g_array_unref);
    g_clear_pointer(&counts->branches, g_array_unref);
}

void block_counts_add_to(const BlockCounts *counts, const Block *blocks, const ContextId *contexts,
                         Counters *ranges, Counters *branches)
{
    if (contexts && ranges->count == 0)
        counters_reserve(ranges, counts->ranges->len);
    for (guint i = 0; i < counts->ranges->len; i++) {
        const RangeCount *range = &g_array_index(counts->ranges, RangeCount, i);
        const Block *block = &blocks[range->block];
        counters_add(ranges, contexts ? contexts[range->row] : ROOT_CONTEXT, block->place,
                     block_last_place(block), range->count);
    }

    for (guint i = 0; i < counts->branches->len; i++) {
        const BranchCount *branch = &g_array_index(counts->branches, BranchCount, i);
        counters_add(branches, contexts ? contexts[branch->source.row] : ROOT_CONTEXT,
                     block_last_place(&blocks[branch->source.block]), branch->target, branch->source.count);
    }
}

BlockCounter *block_counter_new(const Graph *graph, const BlockFilter *filter)
{
    BlockCounter *counter = g_new0(BlockCounter, 1);
    counter->blocks = graph->blocks;
    counter->filter = filter;
    counter->choices = g_new0(uint8_t, image_binary_count(graph->image));
    begin_counts(counter);
    return counter;
}

void block_counter_free(BlockCounter *counter)
{
    if (!counter)
        return;
    g_free(counter->choices);
    g_array_unref(counter->ranges.rows);
    g_array_unref(counter->branches.rows);
    g_free(counter);
}

static inline bool counts_binary_of(BlockCounter *counter, BlockId block)
{
    BinaryId binary = place_binary(counter->blocks[block].place);
    uint8_t *choice = &counter->choices[binary];
    if (G_UNLIKELY(*choice == BINARY_UNDECIDED))
        *choice =
            counter->filter->has_binary(counter->filter->data, binary) ? BINARY_COUNTED : BINARY_IGNORED;
    return *choice == BINARY_COUNTED;
}

bool block_counter_wants(BlockCounter *counter, BlockId from, BlockId to)
{
    return counts_binary_of(counter, from) || (counter->filter->has_branch && counts_binary_of(counter, to));
}

// Counts a branch if the block's last instruction branched in order to get to `next`.
static void add_branch(BlockCounter *counter, RangeCount source, Place next)
{
    const Block *block = &counter->blocks[source.block];
    if (block_took_branch(block, next) &&
        counter->filter->has_branch(counter->filter->data, block_last_place(block), next)) {
        BranchCount branch = {.source = source, .target = next};
        APPEND(&counter->branches, BranchCount, branch);
    }
}

static inline bool counts_range(BlockCounter *counter, BlockId block)
{
    const BlockFilter *filter = counter->filter;
    return counts_binary_of(counter, block) &&
           (!filter->has_range || filter->has_range(filter->data, counter->blocks[block].place));
}

static inline void spill(BlockCounter *counter, const CountSlot *slot)
{
    RangeCount range = {.row = slot->row, .block = slot->block, .count = slot->count};
    if (counts_range(counter, slot->block))
        APPEND(&counter->ranges, RangeCount, range);
    if (counter->filter->has_branch && slot->next != NO_BLOCK)
        add_branch(counter, range, counter->blocks[slot->next].place);
}

static inline void count_block(BlockCounter *counter, uint32_t row, BlockId block, BlockId next,
                               uint32_t times)
{
    uint16_t index = (block + row * ROW_STRIDE + next * NEXT_STRIDE) % SLOT_COUNT;
    CountSlot *slot = &counter->slots[index];
    if (G_UNLIKELY(slot->block != block || slot->row != row || slot->next != next)) {
        if (slot->block == NO_BLOCK)
            counter->used_slots[counter->used_count++] = index;
        else
            spill(counter, slot);
        *slot = (CountSlot){.row = row, .block = block, .next = next};
    }
    slot->count += times;
}

void block_counter_add(BlockCounter *counter, uint32_t row, const BlockId *path, const BlockId *end,
                       BlockId next, uint32_t times)
{
    if (!counter->filter->has_branch) {
        for (; path < end; path++)
            count_block(counter, row, *path, NO_BLOCK, times);
        return;
    }

    for (; path < end; path++)
        count_block(counter, row, *path, path + 1 < end ? path[1] : next, times);
}

void block_counter_add_until(BlockCounter *counter, uint32_t row, const Flow *flow, const FlowSpan *span,
                             uint32_t first, const FlowEvent *event)
{
    if (first == event->blocks ||
        (!counter->filter->has_branch && !counts_binary_of(counter, flow->path[first])))
        return;

    // What comes next need not be a basic block: it may be a place in missing code.
    block_counter_add(counter, row, flow->path + first, flow->path + event->blocks, NO_BLOCK, 1);
    Place next =
        counter->filter->has_branch ? flow_place_after(flow, counter->blocks, span, event) : NO_PLACE;
    if (next != NO_PLACE)
        add_branch(counter, (RangeCount){.row = row, .block = flow->path[event->blocks - 1], .count = 1},
                   next);
}

BlockCounts block_counter_take(BlockCounter *counter)
{
    for (uint32_t i = 0; i < counter->used_count; i++) {
        CountSlot *slot = &counter->slots[counter->used_slots[i]];
        spill(counter, slot);
        *slot = (CountSlot){0};
    }
    counter->used_count = 0;

    BlockCounts counts = {.ranges = appender_finish(&counter->ranges),
                          .branches = appender_finish(&counter->branches)};
    begin_counts(counter);
    return counts;
}
