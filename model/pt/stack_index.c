#include "model/pt/stack_index.h"

#include "decode/hash.h"
#include "decode/sorted.h"

StackIndex *stack_index_new(void)
{
    StackIndex *stack_index = g_new0(StackIndex, 1);
    stack_index->tree = context_tree_new();
    stack_index->decisions = g_array_new(false, false, sizeof(ResyncDecision));
    stack_index->spans = g_array_new(false, false, sizeof(SpanRecord));
    return stack_index;
}

void stack_index_free(StackIndex *stack_index)
{
    if (!stack_index)
        return;
    if (!stack_index->shares_tree)
        context_tree_free(stack_index->tree);
    merged_sites_free(stack_index->merged_sites);
    g_array_unref(stack_index->decisions);
    g_array_unref(stack_index->spans);
    g_free(stack_index);
}

static guint tree_hash(const void *key)
{
    const ContextTree *tree = key;
    guint hash = 0;
    for (const Context *context = tree->contexts; context < tree->contexts + tree->count; context++)
        hash = hash_three(context->site + hash, context->callee, context->parent);
    return hash;
}

static gboolean tree_equal(const void *one, const void *other)
{
    const ContextTree *first = one, *second = other;
    if (first->count != second->count)
        return false;

    for (ContextId id = 0; id < first->count; id++) {
        const Context *a = &first->contexts[id], *b = &second->contexts[id];
        if (a->site != b->site || a->callee != b->callee || a->parent != b->parent || a->kind != b->kind ||
            a->flags != b->flags || a->site_length != b->site_length || a->is_merged != b->is_merged)
            return false;
    }
    return true;
}

GHashTable *stack_index_trees_new(void)
{
    return g_hash_table_new(tree_hash, tree_equal);
}

void stack_index_share_tree(StackIndex *stack_index, uint32_t thread, GHashTable *trees)
{
    stack_index->tree_owner = thread;
    if (stack_index->merged_sites)
        return;

    const StackIndex *owner = g_hash_table_lookup(trees, stack_index->tree);
    if (!owner) {
        g_hash_table_insert(trees, stack_index->tree, stack_index);
        return;
    }

    context_tree_free(stack_index->tree);
    stack_index->tree = owner->tree;
    stack_index->tree_owner = owner->tree_owner;
    stack_index->shares_tree = true;
}

int span_record_compare(const void *left, const void *right)
{
    const SpanRecord *a = left, *b = right;
    if (a->execution != b->execution)
        return sorted_compare(a->execution, b->execution);
    if (a->offset != b->offset)
        return sorted_compare(a->offset, b->offset);
    return sorted_compare(a->span, b->span);
}

const SpanRecord *stack_index_find_span(const StackIndex *stack_index, uint32_t execution, Position position)
{
    SpanRecord key = {.offset = position.offset, .execution = execution, .span = position.span};
    guint index = 0;
    if (!g_array_binary_search(stack_index->spans, &key, span_record_compare, &index))
        return NULL;
    return &g_array_index(stack_index->spans, SpanRecord, index);
}

bool stack_index_is_ready(const Session *session, uint32_t thread)
{
    return session->trace->stack_indexes[thread] != NULL;
}
