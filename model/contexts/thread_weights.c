#include "model/contexts/thread_weights.h"

struct ThreadWeights {
    uint32_t thread;
    const ContextTree *source;
    Counters *in_code;     // by the source's context and range
    Counters *in_callees;  // by the source's context
    GHashTable *uncertain; // the set of the source's contexts in which flow was found after a gap
    uint64_t lost;
};

// Copies contexts from the source tree on demand.
typedef struct {
    const ContextTree *source;
    ContextTree *tree;
    GHashTable *copies; // the source's ContextId -> the copy's
    GArray *path;       // ContextId; scratch space
} TreeCopier;

ThreadWeights *thread_weights_new(uint32_t thread)
{
    ThreadWeights *weights = g_new(ThreadWeights, 1);
    *weights = (ThreadWeights){.thread = thread,
                               .in_code = counters_new(),
                               .in_callees = counters_new(),
                               .uncertain = g_hash_table_new(NULL, NULL)};
    return weights;
}

void thread_weights_add(ThreadWeights *weights, const WeightTarget *target, uint64_t weight)
{
    if (weight == 0)
        return;
    if (target->site == WEIGHT_IN_LOST_FLOW) {
        weights->lost += weight;
        return;
    }

    g_assert(!weights->source || weights->source == target->tree);
    weights->source = target->tree;
    if (target->site == WEIGHT_IN_CALLEE)
        counters_add(weights->in_callees, target->context, NO_PLACE, NO_PLACE, weight);
    else
        counters_add(weights->in_code, target->context, target->from, target->to, weight);
    if (target->is_uncertain)
        g_hash_table_add(weights->uncertain, GUINT_TO_POINTER(target->context));
}

// ROOT_CONTEXT for the root, and for a context that has not been copied.
static ContextId copy_of(const TreeCopier *copier, ContextId context)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(copier->copies, GUINT_TO_POINTER(context)));
}

static bool is_copied(const void *copier, ContextId context)
{
    return copy_of(copier, context) != ROOT_CONTEXT;
}

static ContextId copy_context(TreeCopier *copier, ContextId context)
{
    context_tree_path(copier->source, context, is_copied, copier, copier->path);
    for (guint i = copier->path->len; i-- > 0;) {
        ContextId id = g_array_index(copier->path, ContextId, i);
        Context copy = copier->source->contexts[id];
        copy.parent = copy_of(copier, copy.parent);
        g_hash_table_insert(copier->copies, GUINT_TO_POINTER(id),
                            GUINT_TO_POINTER(context_tree_add_unique(copier->tree, &copy)));
    }
    return copy_of(copier, context);
}

static ContextId gap_under(ContextTree *tree, ContextId parent)
{
    return context_tree_intern(tree, &(Context){.parent = parent, .kind = FRAME_GAP});
}

// Puts the weights under the contexts of the copier's tree. Those in callees go under a gap.
static void move_to_copies(Counters *weights, TreeCopier *copier, bool is_in_callee)
{
    ContextId source = ROOT_CONTEXT, copy = ROOT_CONTEXT; // neighbours mostly share their context
    for (Counter *item = weights->items; item < weights->items + weights->count; item++) {
        if (item->context != source) {
            source = item->context;
            copy = copy_context(copier, source);
        }
        item->context = is_in_callee ? gap_under(copier->tree, copy) : copy;
    }
}

static void add_weights(ThreadCounts *part, const Counters *weights, const CountScope *scope,
                        const Image *image)
{
    for (const Counter *item = weights->items; item < weights->items + weights->count; item++) {
        part->weights[item->context] += item->count;
        if (item->from != NO_PLACE && count_scope_has_range(scope, image, item->from))
            counters_add(part->ranges, item->context, item->from, item->to, item->count);
    }
}

// Afterwards the counters of `weights` can only be freed.
static void add_part(ThreadWeights *weights, ContextCounts *counts, const CountScope *scope,
                     const Image *image)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    TreeCopier copier = {
        .source = weights->source, .tree = context_tree_new(), .copies = copies, .path = path};
    move_to_copies(weights->in_code, &copier, false);
    move_to_copies(weights->in_callees, &copier, true);
    ContextId lost = weights->lost > 0 ? gap_under(copier.tree, ROOT_CONTEXT) : ROOT_CONTEXT;
    context_tree_seal(copier.tree);

    ThreadCounts *part = context_counts_add_thread(counts, weights->thread, copier.tree);
    part->owned_tree = copier.tree;
    add_weights(part, weights->in_code, scope, image);
    add_weights(part, weights->in_callees, scope, image);
    part->weights[lost] += weights->lost;

    part->uncertain = g_new0(bool, copier.tree->count);
    GHashTableIter uncertain;
    g_hash_table_iter_init(&uncertain, weights->uncertain);
    for (void *context; g_hash_table_iter_next(&uncertain, &context, NULL);)
        part->uncertain[copy_of(&copier, GPOINTER_TO_UINT(context))] = true;
}

ContextCounts *thread_weights_finish(ThreadWeights *weights, const CountScope *scope, const Image *image)
{
    ContextCounts *counts = context_counts_new();
    if (weights->source || weights->lost > 0)
        add_part(weights, counts, scope, image);

    counters_free(weights->in_code);
    counters_free(weights->in_callees);
    g_hash_table_unref(weights->uncertain);
    g_free(weights);
    return counts;
}

void thread_weights_pass_on(ContextCounts *counts, ContextCounts *finished)
{
    context_counts_move_parts(counts, finished);
    context_counts_free(finished);
    context_counts_pass_on(counts);
}
