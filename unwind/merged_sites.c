#include "unwind/merged_sites.h"

enum {
    SAMPLED_CONTEXTS = 1024,
    SAMPLED_FRAMES = 256, // of each of those contexts
    LEAST_SHRINKING = 4,
};

struct MergedSites {
    const Block *blocks;
    GArray *recursive; // BlockId: a block of one instruction for each recursive call site that is known
    // From the Place of a merged call, and from the Place that it returns to, to the BlockId that stands for
    // it.
    GHashTable *calls, *returns;
};

static BlockId look_up(GHashTable *table, Place place)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(place)));
}

static bool is_call(const Block *block)
{
    return block->exit == INSTRUCTION_CALL || block->exit == INSTRUCTION_INDIRECT_CALL;
}

// Two calls may be merged if they are in one function, and are both indirect or have the same target.
static bool are_alike(const Block *a, const Block *b)
{
    if (a->function != b->function || a->exit != b->exit)
        return false;
    return a->exit == INSTRUCTION_INDIRECT_CALL ||
           block_end(a) + (uint64_t)a->displacement == block_end(b) + (uint64_t)b->displacement;
}

static void merge(MergedSites *sites, Graph *graph, BlockId call, BlockId into)
{
    const Block *block = &graph->blocks[call];
    g_hash_table_insert(sites->calls, GSIZE_TO_POINTER(block->place), GUINT_TO_POINTER(into));
    g_hash_table_insert(sites->returns, GSIZE_TO_POINTER(block_end(block)),
                        GUINT_TO_POINTER(graph_follow(graph, into, false)));
}

static void add_recursive_call(MergedSites *sites, Graph *graph, BlockId call)
{
    const BlockId *known = (const BlockId *)sites->recursive->data;
    for (guint i = 0; i < sites->recursive->len; i++)
        if (known[i] == call)
            return;

    for (guint i = 0; i < sites->recursive->len; i++) {
        if (are_alike(&graph->blocks[known[i]], &graph->blocks[call])) {
            merge(sites, graph, known[i], known[i]);
            merge(sites, graph, call, known[i]);
            break;
        }
    }
    g_array_append_val(sites->recursive, call);
}

static void add_recursive_site(MergedSites *sites, Graph *graph, Place site)
{
    BlockId call = graph_block(graph, site, 0, binary_mode(image_binary(graph->image, place_binary(site))));
    const Block *block = &graph->blocks[call];
    if (call != NO_BLOCK && block->instructions == 1 && is_call(block) &&
        graph_follow(graph, call, false) != NO_BLOCK)
        add_recursive_call(sites, graph, call);
}

// A call is recursive if its callee is already on the stack.
static void sample_stack(MergedSites *sites, Graph *graph, const ContextTree *tree, ContextId context)
{
    g_autoptr(GHashTable) inner_sites =
        g_hash_table_new(NULL, NULL); // by callee: the Place of its nearest call
    for (unsigned count = 0; context != ROOT_CONTEXT && count < SAMPLED_FRAMES; count++) {
        const Context *frame = &tree->contexts[context];
        Place inner_site =
            GPOINTER_TO_SIZE(g_hash_table_lookup(inner_sites, GSIZE_TO_POINTER(frame->callee)));
        if (inner_site != NO_PLACE)
            add_recursive_site(sites, graph, inner_site);
        if (frame->kind == FRAME_CALL)
            g_hash_table_insert(inner_sites, GSIZE_TO_POINTER(frame->callee), GSIZE_TO_POINTER(frame->site));
        context = frame->parent;
    }
}

static bool shrinks_enough(const MergedSites *sites, const ContextTree *tree)
{
    g_autoptr(ContextTree) merged = context_tree_new();
    g_autofree ContextId *merged_ids = g_new0(ContextId, tree->count);
    for (ContextId id = 1; id < tree->count; id++) {
        // A parent that was found late has a higher id, and counts as the root here.
        Context context = tree->contexts[id];
        context.parent = merged_ids[context.parent];
        BlockId call = look_up(sites->calls, context.site);
        if (call != NO_BLOCK) {
            context.site = sites->blocks[call].place;
            context.site_length = sites->blocks[call].last_length;
        }

        merged_ids[id] = context_tree_intern(merged, &context);
        if (merged->count > tree->count / LEAST_SHRINKING)
            return false;
    }
    return true;
}

MergedSites *merged_sites_find(const MergedSites *known, Graph *graph, const ContextTree *tree)
{
    g_autoptr(MergedSites) sites = g_new(MergedSites, 1);
    *sites = (MergedSites){
        .blocks = graph->blocks,
        .recursive = g_array_new(false, false, sizeof(BlockId)),
        .calls = g_hash_table_new(NULL, NULL),
        .returns = g_hash_table_new(NULL, NULL),
    };
    for (guint i = 0; known && i < known->recursive->len; i++)
        add_recursive_call(sites, graph, g_array_index(known->recursive, BlockId, i));

    guint known_count = g_hash_table_size(sites->calls);
    for (uint64_t i = 0; i < SAMPLED_CONTEXTS; i++)
        sample_stack(sites, graph, tree, (ContextId)(i * tree->count / SAMPLED_CONTEXTS));
    if (g_hash_table_size(sites->calls) == known_count || !shrinks_enough(sites, tree))
        return NULL;
    return g_steal_pointer(&sites);
}

void merged_sites_free(MergedSites *sites)
{
    if (!sites)
        return;
    g_array_unref(sites->recursive);
    g_hash_table_unref(sites->calls);
    g_hash_table_unref(sites->returns);
    g_free(sites);
}

FlowEvent merged_sites_apply(const MergedSites *sites, const FlowEvent *event)
{
    FlowEvent merged = *event;
    if (event->kind == FLOW_CALL) {
        BlockId call = look_up(sites->calls, block_last_place(&sites->blocks[event->from]));
        if (call != NO_BLOCK)
            merged.from = call;
    } else if (event->kind == FLOW_RETURN) {
        BlockId after_call = look_up(sites->returns, sites->blocks[event->to].place);
        if (after_call != NO_BLOCK)
            merged.to = after_call;
    }
    return merged;
}

void merged_sites_mark(const MergedSites *sites, ContextTree *tree)
{
    for (Context *context = tree->contexts; context < tree->contexts + tree->count; context++)
        context->is_merged = context->kind == FRAME_CALL && look_up(sites->calls, context->site) != NO_BLOCK;
}
