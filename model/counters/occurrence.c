#include "model/counters/occurrence.h"

#include "model/pt/walk.h"
#include "model/samples/sample_flow.h"
#include "model/stacks/context_filter.h"

typedef enum {
    FIT_NONE,
    FIT_PATTERN,
    FIT_EXACT,
} Fit;

typedef struct {
    Session *session;
    const Selection *selection;
    Selection *of_pattern;
    const HitQuery *query;
    Hit *hit;
    Fit fit; // the hit's

    // For one tree at a time.
    ContextFilter *selected, *patterned;
    GHashTable *judged; // contexts
    uint32_t thread;
} Hunt;

static void use_tree(Hunt *hunt, const ContextTree *tree)
{
    g_clear_pointer(&hunt->selected, context_filter_free);
    g_clear_pointer(&hunt->patterned, context_filter_free);
    g_hash_table_remove_all(hunt->judged);
    if (!tree)
        return;
    hunt->selected = context_filter_new(hunt->selection, hunt->session->image, tree);
    hunt->patterned = context_filter_new(hunt->of_pattern, hunt->session->image, tree);
}

// Whether `stack` ends in the wanted frames, and has no further caller in their binary.
static bool ends_in(const GArray *stack, const GArray *wanted, BinaryId binary)
{
    if (stack->len < wanted->len)
        return false;
    size_t callers = stack->len - wanted->len;
    for (size_t i = 0; i < wanted->len; i++)
        if (g_array_index(stack, Frame, callers + i).place != g_array_index(wanted, Frame, i).place)
            return false;
    return callers == 0 || place_binary(g_array_index(stack, Frame, callers - 1).place) != binary;
}

// Keeps the hit if it fits better than those before. Returns whether the hunt goes on.
static bool consider(Hunt *hunt, const ContextTree *tree, ContextId context, Hit hit)
{
    const HitQuery *query = hunt->query;
    if (!g_hash_table_add(hunt->judged, GUINT_TO_POINTER(context)) ||
        !context_filter_matches(hunt->selected, context, query->place))
        return true;
    g_autoptr(GArray) stack = frames_of_stack(hunt->session->image, tree, context, query->place);
    Fit fit = FIT_EXACT;
    if (query->stack && !ends_in(stack, query->stack, place_binary(query->place)))
        fit = context_filter_matches(hunt->patterned, context, query->place) ? FIT_PATTERN : FIT_NONE;
    if (fit > hunt->fit) {
        hunt->fit = fit;
        *hunt->hit = hit;
    }
    return fit != FIT_EXACT;
}

static bool visit_slice(void *data, const Slice *slice)
{
    Hunt *hunt = data;
    const Span *span = slice->span;
    if (span->thread != hunt->thread)
        use_tree(hunt, span->tree);
    hunt->thread = span->thread;
    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        if (run->kind != RUN_CODE || hunt->query->place - run->place >= run->size)
            continue;
        Hit hit = {.position = span->position};
        hit.position.step = run->step;
        Place place = run->place;
        for (const uint8_t *length = run->lengths; place < hunt->query->place; place += *length++)
            hit.position.step++;
        bool is_in_slice = hit.position.step >= slice->first_step && hit.position.step < slice->end_step;
        if (place == hunt->query->place && is_in_slice && !consider(hunt, span->tree, run->context, hit))
            return false;
    }
    return true;
}

static bool range_holds(const SampleRange *range, Place wanted)
{
    Place place = range->place;
    for (size_t i = 0; i < range->instruction_count; place += range->instructions[i++].length)
        if (place == wanted)
            return true;
    return false;
}

static void visit_sample(Hunt *hunt, const SampleFlow *flow, size_t index)
{
    Hit hit = {.is_sample = true, .sample = index};
    for (const SampleRange *range = flow->ranges; range < flow->ranges + flow->range_count; range++) {
        if (!range_holds(range, hunt->query->place))
            continue;
        if (hit.occurrence++ == 0)
            use_tree(hunt, flow->tree);
        if (!consider(hunt, flow->tree, range->context, hit))
            break;
    }
    use_tree(hunt, NULL);
}

static bool walk_samples(Hunt *hunt, uint32_t event, Progress *progress, GError **error)
{
    const GArray *samples = hunt->session->recording->samples;
    g_autoptr(SampleReader) reader = sample_reader_new(hunt->session);
    progress_begin(progress, "searching", samples->len);
    for (size_t i = 0; i < samples->len && hunt->fit != FIT_EXACT; i++) {
        const SampleRef *ref = &g_array_index(samples, SampleRef, i);
        if (!progress_check(progress, error))
            return false;
        progress_advance(progress, 1);
        if (ref->event == event && selection_has_sample(hunt->selection, hunt->session->schedule, ref)) {
            g_autoptr(SampleFlow) flow = sample_flow_read(reader, ref);
            visit_sample(hunt, flow, i);
        }
    }
    return true;
}

bool hit_find(Session *session, const Selection *selection, const HitQuery *query, Hit *hit,
              Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return false;
    g_autoptr(Selection) of_pattern = selection_new();
    if (query->pattern)
        g_ptr_array_add(of_pattern->contexts, g_strdup(query->pattern));
    g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
    Hunt hunt = {session, selection, of_pattern, query, hit, .judged = judged, .thread = NO_INDEX};
    Walk walk = {.needs_stacks = true, .visit = visit_slice, .data = &hunt};
    bool has_ended = source.is_pt ? walk_flow(session, selection, &walk, progress, error)
                                  : walk_samples(&hunt, source.event, progress, error);
    use_tree(&hunt, NULL);
    return has_ended && (hunt.fit != FIT_NONE ||
                         error_fail(error, "no one sample or execution shows all of that context"));
}
