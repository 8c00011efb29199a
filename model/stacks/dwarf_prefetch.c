#include "model/stacks/dwarf_prefetch.h"

#include "decode/binary/debug_info.h"
#include "model/stacks/range_split.h"

// A range, or with `to` as NO_PLACE, all the functions of the binary of `from`.
typedef struct {
    Place from, to;
} PrefetchRequest;

struct DwarfPrefetch {
    const Image *image;
    RangeSplitter *splitter;
    GThreadPool *pool;
    GHashTable *orders; // Order, by `from`
};

static void read_order(void *item, void *data)
{
    const PrefetchRequest *order = item;
    const DwarfPrefetch *reader = data;
    size_t count = 0;
    if (order->to == NO_PLACE)
        debug_info_ranges(image_binary(reader->image, place_binary(order->from)), &count);
    else
        range_split(reader->splitter, order->from, order->to, &count);
}

DwarfPrefetch *dwarf_prefetch_new(const Session *session)
{
    if (session->threads == 1)
        return NULL;
    DwarfPrefetch *reader = g_new(DwarfPrefetch, 1);
    reader->image = session->image;
    reader->splitter = range_splitter_new(session->image, false);
    reader->orders = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    reader->pool = g_thread_pool_new(read_order, reader, 1, true, NULL);
    return reader;
}

void dwarf_prefetch_free(DwarfPrefetch *reader)
{
    if (!reader)
        return;
    g_thread_pool_free(reader->pool, true, true);
    g_hash_table_unref(reader->orders);
    range_splitter_free(reader->splitter);
    g_free(reader);
}

static void expect(DwarfPrefetch *reader, PrefetchRequest order)
{
    if (!reader || g_hash_table_contains(reader->orders, &order))
        return;
    PrefetchRequest *kept = g_memdup2(&order, sizeof order);
    g_hash_table_add(reader->orders, kept);
    g_thread_pool_push(reader->pool, kept, NULL);
}

void dwarf_prefetch_expect_frames(DwarfPrefetch *reader, const Counters *ranges, uint32_t first)
{
    for (uint32_t i = first; i < ranges->count; i++)
        expect(reader, (PrefetchRequest){ranges->items[i].from, ranges->items[i].to});
}

void dwarf_prefetch_expect_functions(DwarfPrefetch *reader, BinaryId binary)
{
    expect(reader, (PrefetchRequest){image_unknown_function(binary), NO_PLACE});
}
