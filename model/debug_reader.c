#include "model/debug_reader.h"

#include "decode/image/debug_info.h"

struct DebugReader {
    const Image *image;
    GThreadPool *pool; // of places; image_unknown_function() stands for all of a binary's functions
    GHashTable *expected;
};

static void read_place(void *item, void *data)
{
    Place place = GPOINTER_TO_SIZE(item);
    Binary *binary = image_binary(((const DebugReader *)data)->image, place_binary(place));
    size_t count = 0;
    if (place == image_unknown_function(place_binary(place)))
        debug_info_ranges(binary, &count);
    else
        debug_info_stack(binary, place_address(place));
}

DebugReader *debug_reader_new(const Session *session)
{
    if (session->threads == 1)
        return NULL;
    DebugReader *reader = g_new(DebugReader, 1);
    *reader = (DebugReader){session->image, g_thread_pool_new(read_place, reader, 1, true, NULL),
                            g_hash_table_new(NULL, NULL)};
    return reader;
}

void debug_reader_free(DebugReader *reader)
{
    if (!reader)
        return;
    g_thread_pool_free(reader->pool, true, true);
    g_hash_table_unref(reader->expected);
    g_free(reader);
}

static void expect(DebugReader *reader, Place place)
{
    if (reader && g_hash_table_add(reader->expected, GSIZE_TO_POINTER(place)))
        g_thread_pool_push(reader->pool, GSIZE_TO_POINTER(place), NULL);
}

void debug_reader_expect_frames(DebugReader *reader, const Counters *ranges, uint32_t first)
{
    for (uint32_t i = first; i < ranges->count; i++)
        expect(reader, ranges->items[i].from);
}

void debug_reader_expect_functions(DebugReader *reader, BinaryId binary)
{
    expect(reader, image_unknown_function(binary));
}
