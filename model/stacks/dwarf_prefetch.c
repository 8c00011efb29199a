#include "model/stacks/dwarf_prefetch.h"

#include "decode/binary/debug_info.h"
#include "model/stacks/range_split.h"

// A range, or with `to` as NO_PLACE, all the functions of the binary of `from`.
typedef struct {
    Place from, to;
} Order;

struct DebugReader {
    const Image *image;
    RangeSplitter *splitter;
    GThreadPool *pool;
    GHashTable *orders; // Order, by `from`
};

static void read_order(void *item, void *data)
{
    const Order *order = item;
    const DebugReader *reader = data;
    size_t count = 0;
    if (order->to == NO_PLACE)
        debug_info_ranges(image_binary(reader->image, place_binary(order->from)), &count);
    else
        range_split(reader->splitter, order->from, order->to, &count);
}

DebugReader *debug_reader_new(const Session *session)
{
    if (session->threads == 1)
        return NULL;
    DebugReader *reader = g_new(DebugReader, 1);
    reader->image = session->image;
    reader->splitter = range_splitter_new(session->image, false);
    reader->orders = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    reader->pool = g_thread_pool_new(read_order, reader, 1, true, NULL);
    return reader;
}

void debug_reader_free(DebugReader *reader)
{
    if (!reader)
        return;
    g_thread_pool_free(reader->pool, true, true);
    g_hash_table_unref(reader->orders);
    range_splitter_free(reader->splitter);
    g_free(reader);
}

static void expect(DebugReader *reader, Order order)
{
    if (!reader || g_hash_table_contains(reader->orders, &order))
        return;
    Order *kept = g_memdup2(&order, sizeof order);
    g_hash_table_add(reader->orders, kept);
    g_thread_pool_push(reader->pool, kept, NULL);
}

void debug_reader_expect_frames(DebugReader *reader, const Counters *ranges, uint32_t first)
{
    for (uint32_t i = first; i < ranges->count; i++)
        expect(reader, (Order){ranges->items[i].from, ranges->items[i].to});
}

void debug_reader_expect_functions(DebugReader *reader, BinaryId binary)
{
    expect(reader, (Order){image_unknown_function(binary), NO_PLACE});
}
