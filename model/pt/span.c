#include "model/pt/span.h"

#include "decode/sorted.h"

Span *span_new(void)
{
    return g_atomic_rc_box_new0(Span);
}

static void span_clear(void *data)
{
    Span *span = data;
    g_free((Run *)span->runs);
    context_tree_free(span->own_tree);
    flow_log_free(span->flow_log);
}

const Span *span_ref(const Span *span)
{
    return g_atomic_rc_box_acquire((Span *)span);
}

void span_unref(const Span *span)
{
    if (span)
        g_atomic_rc_box_release_full((Span *)span, span_clear);
}

size_t span_find_step(const Span *span, uint32_t step)
{
    size_t low = 0, high = span->run_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (span->runs[middle].step + span->runs[middle].instructions <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int span_compare(const Span *a, const Span *b)
{
    if (a->execution != b->execution)
        return sorted_compare(a->execution, b->execution);
    if (a->position.offset != b->position.offset)
        return sorted_compare(a->position.offset, b->position.offset);
    return sorted_compare(a->position.span, b->position.span);
}
