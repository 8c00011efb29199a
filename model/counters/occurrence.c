#include "model/counters/occurrence.h"

#include "model/pt/walk.h"
#include "model/samples/sample_flow.h"
#include "model/stacks/context_filter.h"

// How well an occurrence matches the query, from worst to best.
typedef enum {
    FIT_NONE,
    FIT_PATTERN,
    FIT_EXACT,
} OccurrenceFit;

typedef struct {
    Session *session;
    const Selection *selection;
    Selection *of_pattern; // selects just the query's pattern
    const OccurrenceQuery *query;
    Occurrence *found;
    OccurrenceFit fit; // of `found`

    // For one tree at a time.
    ContextFilter *selected, *patterned;
    GHashTable *seen; // set of ContextId: each context needs considering only once
    uint32_t thread;
} OccurrenceSearch;

// Prepares the search for the contexts of a tree. NULL only releases the last tree's filters.
static void use_tree(OccurrenceSearch *search, const ContextTree *tree)
{
    g_clear_pointer(&search->selected, context_filter_free);
    g_clear_pointer(&search->patterned, context_filter_free);
    g_hash_table_remove_all(search->seen);
    if (!tree)
        return;

    search->selected = context_filter_new(search->selection, search->session->image, tree);
    search->patterned = context_filter_new(search->of_pattern, search->session->image, tree);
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

// Keeps the occurrence if it fits better than the best so far. Returns whether the search goes on.
static bool consider(OccurrenceSearch *search, const ContextTree *tree, ContextId context, Occurrence found)
{
    const OccurrenceQuery *query = search->query;
    if (!g_hash_table_add(search->seen, GUINT_TO_POINTER(context)) ||
        !context_filter_matches(search->selected, context, query->place))
        return true;

    g_autoptr(GArray) stack = frames_of_stack(search->session->image, tree, context, query->place);
    OccurrenceFit fit = FIT_EXACT;
    if (query->stack && !ends_in(stack, query->stack, place_binary(query->place)))
        fit = context_filter_matches(search->patterned, context, query->place) ? FIT_PATTERN : FIT_NONE;

    if (fit > search->fit) {
        search->fit = fit;
        *search->found = found;
    }
    return fit != FIT_EXACT;
}

static bool visit_slice(void *data, const Slice *slice)
{
    OccurrenceSearch *search = data;
    const Span *span = slice->span;
    if (span->thread != search->thread)
        use_tree(search, span->tree);
    search->thread = span->thread;

    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        if (run->kind != RUN_CODE || search->query->place - run->place >= run->size)
            continue;

        Occurrence found = {.position = span->position};
        found.position.step = run->step;
        Place place = run->place;
        for (const uint8_t *length = run->lengths; place < search->query->place; place += *length++)
            found.position.step++;

        bool is_in_slice = found.position.step >= slice->first_step && found.position.step < slice->end_step;
        if (place == search->query->place && is_in_slice &&
            !consider(search, span->tree, run->context, found))
            return false;
    }
    return true;
}

static bool range_contains(const SampleRange *range, Place wanted)
{
    Place place = range->place;
    for (size_t i = 0; i < range->instruction_count; place += range->instructions[i++].length)
        if (place == wanted)
            return true;
    return false;
}

static void visit_sample(OccurrenceSearch *search, const SampleFlow *flow, size_t index)
{
    Occurrence found = {.is_sample = true, .sample = index};
    for (const SampleRange *range = flow->ranges; range < flow->ranges + flow->range_count; range++) {
        if (!range_contains(range, search->query->place))
            continue;
        found.occurrence++;
        if (found.occurrence == 1)
            use_tree(search, flow->tree);
        if (!consider(search, flow->tree, range->context, found))
            break;
    }
    use_tree(search, NULL);
}

static bool walk_samples(OccurrenceSearch *search, uint32_t event, Progress *progress, GError **error)
{
    const GArray *samples = search->session->recording->samples;
    g_autoptr(SampleReader) reader = sample_reader_new(search->session);
    progress_begin(progress, "searching", samples->len);
    for (size_t i = 0; i < samples->len && search->fit != FIT_EXACT; i++) {
        const SampleRef *ref = &g_array_index(samples, SampleRef, i);

        if (!progress_check(progress, error))
            return false;
        progress_advance(progress, 1);
        if (recording_sample_is_of(search->session->recording, ref, event) &&
            selection_has_sample(search->selection, search->session->schedule, ref)) {
            g_autoptr(SampleFlow) flow = sample_flow_read(reader, ref);
            visit_sample(search, flow, i);
        }
    }
    return true;
}

bool occurrence_find(Session *session, const Selection *selection, const OccurrenceQuery *query,
                     Occurrence *found, Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return false;

    g_autoptr(Selection) of_pattern = selection_new();
    if (query->pattern)
        g_ptr_array_add(of_pattern->contexts, g_strdup(query->pattern));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    OccurrenceSearch search = {.session = session,
                               .selection = selection,
                               .of_pattern = of_pattern,
                               .query = query,
                               .found = found,
                               .seen = seen,
                               .thread = NO_INDEX};

    bool searched;
    if (source.is_pt) {
        Walk walk = {.needs_stacks = true, .visit = visit_slice, .data = &search};
        searched = walk_flow(session, selection, &walk, progress, error);
    } else {
        searched = walk_samples(&search, source.event, progress, error);
    }
    use_tree(&search, NULL);

    if (searched && search.fit == FIT_NONE)
        return error_fail(error, "no single sample or execution contains that whole context");
    return searched;
}
