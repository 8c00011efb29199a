#include "model/stacks/dwarf_prefetch.h"

#include "decode/binary/debug_info.h"
#include "decode/hash.h"
#include "model/stacks/range_split.h"

enum {
    RECENT_BITS = 16
};

// A range, or with `to` as NO_PLACE, all the functions of the binary of `from`.
typedef struct {
    Place from, to;
} PrefetchRequest;

struct DwarfPrefetch {
    const Image *image;
    RangeSplitter *splitter;
    GThreadPool *pool;
    GHashTable *requests;           // a set of PrefetchRequest, by `from`
    Place recent[1 << RECENT_BITS]; // a direct-mapped cache in front of that set
};

static void serve_request(void *item, void *data)
{
    const PrefetchRequest *request = item;
    const DwarfPrefetch *prefetch = data;
    size_t count = 0;
    if (request->to == NO_PLACE)
        debug_info_ranges(image_binary(prefetch->image, place_binary(request->from)), &count);
    else
        range_split(prefetch->splitter, request->from, request->to, &count);
}

DwarfPrefetch *dwarf_prefetch_new(const Session *session)
{
    if (session->threads == 1)
        return NULL;

    DwarfPrefetch *prefetch = g_new0(DwarfPrefetch, 1);
    prefetch->image = session->image;
    prefetch->splitter = range_splitter_new(session->image, false);
    prefetch->requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

    // GLib would otherwise keep the thread for a while after the pool is freed.
    g_thread_pool_set_max_unused_threads(0);

    g_autoptr(GError) error = NULL;
    prefetch->pool = g_thread_pool_new(serve_request, prefetch, 1, true, &error);
    if (error)
        g_clear_pointer(&prefetch, dwarf_prefetch_free);
    return prefetch;
}

void dwarf_prefetch_free(DwarfPrefetch *prefetch)
{
    if (!prefetch)
        return;

    g_thread_pool_free(prefetch->pool, true, true);
    g_hash_table_unref(prefetch->requests);
    range_splitter_free(prefetch->splitter);
    g_free(prefetch);
}

static void expect(DwarfPrefetch *prefetch, PrefetchRequest request)
{
    if (!prefetch)
        return;
    Place *recent = &prefetch->recent[hash_word(request.from, RECENT_BITS)];
    if (*recent == request.from)
        return;
    *recent = request.from;
    if (g_hash_table_contains(prefetch->requests, &request))
        return;

    PrefetchRequest *kept = g_memdup2(&request, sizeof request);
    g_hash_table_add(prefetch->requests, kept);
    g_thread_pool_push(prefetch->pool, kept, NULL);
}

void dwarf_prefetch_expect_frames(DwarfPrefetch *prefetch, const Counters *ranges, uint32_t first)
{
    for (uint32_t i = first; prefetch && i < ranges->count; i++)
        expect(prefetch, (PrefetchRequest){.from = ranges->items[i].from, .to = ranges->items[i].to});
}

void dwarf_prefetch_expect_functions(DwarfPrefetch *prefetch, BinaryId binary)
{
    expect(prefetch, (PrefetchRequest){.from = image_unknown_function(binary), .to = NO_PLACE});
}
