// The patterns run as one automaton over a stack's frames, outermost first. Each context remembers the state
// after its callers' frames, so testing a whole tree costs one transition per context, however deep it is.
#include "model/stacks/context_filter.h"

#include "model/session/context_pattern.h"
#include "model/stacks/hiding.h"
#include "model/stacks/overloads.h"

// The set of pattern steps that the next frame may match. From FIRST_SET on, a state is an index into `sets`.
typedef uint32_t State;
enum {
    STATE_UNKNOWN,
    STATE_MATCHED,
    STATE_AT_ROOT,
    STATE_NO_STEPS,
    FIRST_SET
};

typedef struct {
    const PatternStep *step;
    bool is_last;
} FilterStep;

// What is known about one context.
typedef struct {
    State callers; // after the frames of all callers
    enum {
        MATCH_UNKNOWN,
        MATCH_EVERYWHERE, // every instruction under the context matches
        MATCH_BY_PLACE,   // an instruction may match by its line or its inlined frames
    } match;
} ContextMemo;

// The frames of one context at one place lead from `before` to `after`.
typedef struct {
    FramesKey frames;
    State before, after;
} FilterTransition;

enum {
    RECENT_TRANSITIONS = 1 << 15,
    TRANSITIONS_BEFORE_CACHING = 256, // a filter for one sample's stack is not worth a cache
};

struct ContextFilter {
    const Image *image;
    const ContextTree *tree;
    bool selects_all;
    Hiding *hiding;
    GPtrArray *patterns;         // ContextPattern
    GArray *steps;               // FilterStep: of all patterns, one after the other
    GArray *anchored, *floating; // uint32_t: the first steps of the patterns with and without '^'
    GPtrArray *sets;             // GBytes of uint32_t steps, by state less FIRST_SET
    GHashTable *state_by_set;    // from such a GBytes to its State
    GArray *memos;               // ContextMemo, by context

    FilterTransition *recent; // a direct-mapped cache, since naming frames is slow; NULL at first
    uint64_t transitions;     // taken without it

    // Scratch space.
    GArray *frames; // Frame
    GArray *next;   // uint32_t: the steps of the state being built
    GArray *path;   // ContextId
};

static void add_pattern(ContextFilter *filter, ContextPattern *pattern)
{
    g_ptr_array_add(filter->patterns, pattern);
    g_array_append_val(pattern->anchored ? filter->anchored : filter->floating, filter->steps->len);
    for (guint i = 0; i < pattern->steps->len; i++) {
        FilterStep step = {.step = &g_array_index(pattern->steps, PatternStep, i),
                           .is_last = i + 1 == pattern->steps->len};
        g_array_append_val(filter->steps, step);
    }
}

ContextFilter *context_filter_new(const Selection *selection, const Image *image, const ContextTree *tree)
{
    ContextFilter *filter = g_new(ContextFilter, 1);
    *filter = (ContextFilter){
        .image = image,
        .selects_all = selection->contexts->len == 0,
        .hiding = hiding_new(selection, image),
        .patterns = g_ptr_array_new_with_free_func((GDestroyNotify)context_pattern_free),
        .steps = g_array_new(false, false, sizeof(FilterStep)),
        .anchored = g_array_new(false, false, sizeof(uint32_t)),
        .floating = g_array_new(false, false, sizeof(uint32_t)),
        .sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .state_by_set = g_hash_table_new(g_bytes_hash, g_bytes_equal),
        .memos = g_array_new(false, true, sizeof(ContextMemo)),
        .frames = g_array_new(false, false, sizeof(Frame)),
        .next = g_array_new(false, false, sizeof(uint32_t)),
        .path = g_array_new(false, false, sizeof(ContextId)),
    };

    for (guint i = 0; i < selection->contexts->len; i++) {
        ContextPattern *pattern = context_pattern_parse(selection->contexts->pdata[i], NULL);
        if (pattern)
            add_pattern(filter, pattern);
    }

    context_filter_use_tree(filter, tree);
    return filter;
}

void context_filter_free(ContextFilter *filter)
{
    if (!filter)
        return;

    GArray *arrays[] = {filter->steps,  filter->anchored, filter->floating, filter->memos,
                        filter->frames, filter->next,     filter->path};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_hash_table_unref(filter->state_by_set);
    g_ptr_array_unref(filter->sets);
    g_ptr_array_unref(filter->patterns);
    hiding_free(filter->hiding);
    g_free(filter->recent);
    g_free(filter);
}

void context_filter_use_tree(ContextFilter *filter, const ContextTree *tree)
{
    filter->tree = tree;
    ContextMemo root = {.callers = STATE_AT_ROOT};
    g_array_append_val(g_array_set_size(filter->memos, 0), root);
}

void context_filter_follow(ContextFilter **filter, const Selection *selection, const Image *image,
                           const ContextTree *tree)
{
    if (selection->contexts->len == 0 || (*filter && (*filter)->tree == tree))
        return;
    if (*filter)
        context_filter_use_tree(*filter, tree);
    else
        *filter = context_filter_new(selection, image, tree);
}

static State intern_next(ContextFilter *filter)
{
    if (filter->next->len == 0)
        return STATE_NO_STEPS;

    g_autoptr(GBytes) set = g_bytes_new(filter->next->data, filter->next->len * sizeof(uint32_t));
    State state = GPOINTER_TO_UINT(g_hash_table_lookup(filter->state_by_set, set));
    if (state == STATE_UNKNOWN) {
        state = FIRST_SET + filter->sets->len;
        g_ptr_array_add(filter->sets, g_bytes_ref(set));
        g_hash_table_insert(filter->state_by_set, set, GUINT_TO_POINTER(state));
    }
    return state;
}

// For each of the steps that the frame matches, adds the following step to `next`. True if a pattern is
// complete.
static bool try_steps(ContextFilter *filter, const void *indexes, size_t count, const Frame *frame)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t index = ((const uint32_t *)indexes)[i], following = index + 1;
        const FilterStep *step = &g_array_index(filter->steps, FilterStep, index);
        if ((step->step->line != 0 && step->step->line != frame->line) ||
            !overload_frame_is_named(filter->image, frame, step->step->name))
            continue;
        if (step->is_last)
            return true;
        g_array_append_val(filter->next, following);
    }
    return false;
}

static void add_missing_steps(GArray *set, const uint32_t *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        guint at = 0;
        while (at < set->len && g_array_index(set, uint32_t, at) != steps[i])
            at++;
        if (at == set->len)
            g_array_append_val(set, steps[i]);
    }
}

static State take_frame(ContextFilter *filter, State state, const Frame *frame)
{
    size_t count = state == STATE_AT_ROOT ? filter->anchored->len : 0;
    const void *open = filter->anchored->data;
    if (state >= FIRST_SET) {
        open = g_bytes_get_data(filter->sets->pdata[state - FIRST_SET], &count);
        count /= sizeof(uint32_t);
    }

    g_array_set_size(filter->next, 0);
    if (try_steps(filter, open, count, frame) ||
        try_steps(filter, filter->floating->data, filter->floating->len, frame))
        return STATE_MATCHED;
    if (!hiding_covers(filter->hiding, frame))
        return intern_next(filter);

    // A pattern may name a hidden frame, or leave it out as the user sees the stack.
    if (filter->next->len == 0)
        return state;
    add_missing_steps(filter->next, open, count);
    return intern_next(filter);
}

static State take_frames(ContextFilter *filter, State state, ContextId context, Place place)
{
    g_array_set_size(filter->frames, 0);
    frames_append(filter->frames, filter->image, filter->tree, context, place);
    for (guint i = 0; i < filter->frames->len && state != STATE_MATCHED; i++)
        state = take_frame(filter, state, &g_array_index(filter->frames, Frame, i));
    return state;
}

static State take_context(ContextFilter *filter, State state, ContextId context, Place place)
{
    if (state == STATE_MATCHED)
        return state;
    if (!filter->recent && ++filter->transitions < TRANSITIONS_BEFORE_CACHING)
        return take_frames(filter, state, context, place);
    if (!filter->recent)
        filter->recent = g_new0(FilterTransition, RECENT_TRANSITIONS);

    FramesKey frames = frames_key(filter->tree, context, place);
    FilterTransition *recent = &filter->recent[(frames_key_hash(&frames) + state) % RECENT_TRANSITIONS];
    if (recent->before != state || !frames_key_equal(&recent->frames, &frames))
        *recent = (FilterTransition){
            .frames = frames, .before = state, .after = take_frames(filter, state, context, place)};
    return recent->after;
}

static bool matches_at(ContextFilter *filter, State callers, ContextId context, Place place)
{
    State state = take_context(filter, callers, context, place);
    if (state == STATE_AT_ROOT) {
        Frame frame = hiding_stand_in(filter->hiding, filter->image, filter->tree, context);
        state = take_frame(filter, state, &frame);
    }
    return state == STATE_MATCHED;
}

static bool has_callers_state(const void *memos, ContextId context)
{
    return ((const ContextMemo *)memos)[context].callers != STATE_UNKNOWN;
}

static const ContextMemo *memo_of(ContextFilter *filter, ContextId context)
{
    if (filter->memos->len < filter->tree->count)
        g_array_set_size(filter->memos, filter->tree->count);
    ContextMemo *memos = (ContextMemo *)filter->memos->data;
    if (memos[context].match != MATCH_UNKNOWN)
        return &memos[context];

    const Context *contexts = filter->tree->contexts;
    context_tree_path(filter->tree, context, has_callers_state, memos, filter->path);
    for (guint i = filter->path->len; i-- > 0;) {
        ContextId id = g_array_index(filter->path, ContextId, i), parent = contexts[id].parent;
        memos[id].callers =
            take_context(filter, memos[parent].callers, parent, context_known_site(&contexts[id]));
    }

    // A place only adds lines and frames, so a context that matches without a place matches at every place.
    bool all = matches_at(filter, memos[context].callers, context, NO_PLACE);
    memos[context].match = all ? MATCH_EVERYWHERE : MATCH_BY_PLACE;
    return &memos[context];
}

bool context_filter_matches(ContextFilter *filter, ContextId context, Place place)
{
    if (filter->selects_all)
        return true;
    const ContextMemo *memo = memo_of(filter, context);
    if (memo->match == MATCH_EVERYWHERE)
        return true;
    return place != NO_PLACE && matches_at(filter, memo->callers, context, place);
}
