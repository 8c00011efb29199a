#include "model/pt/stack_index.h"

#include "decode/sorted.h"

StackIndex *stack_index_new(void)
{
    StackIndex *stack_index = g_new(StackIndex, 1);
    stack_index->tree = context_tree_new();
    stack_index->merged_sites = NULL;
    stack_index->decisions = g_array_new(false, false, sizeof(ResyncDecision));
    stack_index->spans = g_array_new(false, false, sizeof(SpanRecord));
    return stack_index;
}

void stack_index_free(StackIndex *stack_index)
{
    if (!stack_index)
        return;
    context_tree_free(stack_index->tree);
    merged_sites_free(stack_index->merged_sites);
    g_array_unref(stack_index->decisions);
    g_array_unref(stack_index->spans);
    g_free(stack_index);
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
