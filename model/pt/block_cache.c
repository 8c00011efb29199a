#include "model/pt/block_cache.h"

enum {
    MAX_CACHED_BYTES = 48 << 20,
    MAX_CACHED_BLOCKS = 256,
};

struct BlockCache {
    GMutex lock;
    GQueue blocks; // DecodedBlock, the most recently used first
    size_t bytes;
    GQueue idle_decoders; // FlowDecoder
};

BlockCache *block_cache_new(void)
{
    BlockCache *cache = g_new0(BlockCache, 1);
    g_mutex_init(&cache->lock);
    return cache;
}

void block_cache_free(BlockCache *cache)
{
    if (!cache)
        return;
    g_queue_clear_full(&cache->blocks, (GDestroyNotify)decoded_block_unref);
    g_queue_clear_full(&cache->idle_decoders, (GDestroyNotify)flow_decoder_free);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static DecodedBlock *copy_flow(const TimedBlock *timed, const Flow *flow)
{
    FlowSpan last = {0};
    if (flow->spans->len > 0)
        last = g_array_index(flow->spans, FlowSpan, flow->spans->len - 1);
    size_t path_bytes = last.end_block * sizeof *flow->path;
    size_t event_bytes = last.end_event * sizeof *flow->events;

    DecodedBlock *block = g_atomic_rc_box_new(DecodedBlock);
    block->timed = *timed;
    block->flow = (Flow){
        .path = g_memdup2(flow->path, path_bytes),
        .events = g_memdup2(flow->events, event_bytes),
        .spans = g_array_copy(flow->spans),
        .losses = g_array_copy(flow->losses),
        .has_system_calls = flow->has_system_calls,
    };
    block->bytes = path_bytes + event_bytes;
    return block;
}

static void clear_block(void *data)
{
    Flow *flow = &((DecodedBlock *)data)->flow;
    g_free(flow->path);
    g_free(flow->events);
    g_array_unref(flow->spans);
    g_array_unref(flow->losses);
}

void decoded_block_unref(DecodedBlock *block)
{
    if (block)
        g_atomic_rc_box_release_full(block, clear_block);
}

// Returns a new reference, or NULL. The caller holds the lock, as for keep().
static DecodedBlock *find(BlockCache *cache, const TimedBlock *timed)
{
    for (GList *link = cache->blocks.head; link; link = link->next) {
        DecodedBlock *block = link->data;
        if (block->timed.stream == timed->stream && block->timed.block.offset == timed->block.offset) {
            g_queue_unlink(&cache->blocks, link);
            g_queue_push_head_link(&cache->blocks, link);
            return g_atomic_rc_box_acquire(block);
        }
    }
    return NULL;
}

static void keep(BlockCache *cache, DecodedBlock *block)
{
    while (cache->blocks.length == MAX_CACHED_BLOCKS ||
           (cache->blocks.length > 0 && cache->bytes + block->bytes > MAX_CACHED_BYTES)) {
        g_autoptr(DecodedBlock) oldest = g_queue_pop_tail(&cache->blocks);
        cache->bytes -= oldest->bytes;
    }

    g_queue_push_head(&cache->blocks, g_atomic_rc_box_acquire(block));
    cache->bytes += block->bytes;
}

DecodedBlock *block_cache_get(Session *session, const TimedBlock *timed)
{
    BlockCache *cache = session->trace->cache;
    g_mutex_lock(&cache->lock);
    DecodedBlock *block = find(cache, timed);
    FlowDecoder *decoder = block ? NULL : g_queue_pop_head(&cache->idle_decoders);
    g_mutex_unlock(&cache->lock);
    if (block)
        return block;

    if (!decoder)
        decoder = flow_decoder_new(session->trace->graph);
    block = copy_flow(timed, trace_decode(session, decoder, timed));

    g_mutex_lock(&cache->lock);
    g_queue_push_head(&cache->idle_decoders, decoder);
    keep(cache, block);
    g_mutex_unlock(&cache->lock);
    return block;
}

const Flow *block_cache_visit(Session *session, FlowDecoder *decoder, const TimedBlock *timed,
                              DecodedBlock **held)
{
    BlockCache *cache = session->trace->cache;
    g_mutex_lock(&cache->lock);
    *held = find(cache, timed);
    g_mutex_unlock(&cache->lock);
    if (*held)
        return &(*held)->flow;

    const Flow *flow = trace_decode(session, decoder, timed);
    if (flow->spans->len > 1) {
        g_autoptr(DecodedBlock) copy = copy_flow(timed, flow);
        g_mutex_lock(&cache->lock);
        keep(cache, copy);
        g_mutex_unlock(&cache->lock);
    }
    return flow;
}
