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

typedef struct {
    const Run *runs;
    uint32_t step;
} StepSearch;

static bool ends_before_step(const void *data, size_t index)
{
    const StepSearch *search = data;
    return search->runs[index].step + search->runs[index].instructions <= search->step;
}

size_t span_find_step(const Span *span, uint32_t step)
{
    return sorted_lower_bound(span->run_count, ends_before_step,
                              &(StepSearch){.runs = span->runs, .step = step});
}

size_t span_count_runs_before(const Span *span, uint64_t time)
{
    size_t count = span->run_count;
    while (count > 0 && span->runs[count - 1].time >= time)
        count--;
    return count;
}

int span_compare(const Span *a, const Span *b)
{
    if (a->execution != b->execution)
        return sorted_compare(a->execution, b->execution);
    if (a->position.offset != b->position.offset)
        return sorted_compare(a->position.offset, b->position.offset);
    return sorted_compare(a->position.span, b->position.span);
}
