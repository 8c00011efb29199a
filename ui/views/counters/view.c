// The Counters view: its keys, and the jobs that they start.
#include "model/counters/occurrence.h"
#include "ui/views/counters/draw.h"
#include "ui/views/counters/state.h"

#define ROWS_ABOVE_CURSOR 3

// What a job is asked about the view's counts.
typedef struct {
    Counts *counts;
    Place function, place;
    int context_rank;
    ContextId context;
} CountsRequest;

static void free_request(void *data)
{
    CountsRequest *request = data;
    counts_unref(request->counts);
    g_free(request);
}

// The code row under the cursor. NULL without an annotation, or with an empty one.
static const CodeRow *current_row(const CountersView *view)
{
    if (!view->annotation || view->annotation->code->len == 0)
        return NULL;
    return annotation_code(view->annotation, view->lists[FOCUS_CODE].cursor);
}

static void start_job(CountersView *view, const JobType *type, ContextId context)
{
    CountsRequest *request = g_new(CountsRequest, 1);
    *request = (CountsRequest){.counts = counts_ref(view->counts),
                               .function = view->function,
                               .place = current_row(view) ? current_row(view)->place : NO_PLACE,
                               .context_rank = view->context_rank,
                               .context = context};
    job_start(view->shell, &view->job, type, view, request);
}

// Moves the cursor of the source pane to that of the code pane, or the reverse if the source has the focus.
static void match_panes(CountersView *view)
{
    const CodeRow *row = current_row(view);
    if (!row)
        return;

    if (view->focus == FOCUS_SOURCE) {
        size_t code_row = annotation_source(view->annotation, view->lists[FOCUS_SOURCE].cursor)->code_row;
        if (code_row != NO_ROW)
            list_jump(&view->lists[FOCUS_CODE], code_row);
    } else if (row->source_row != NO_ROW) {
        list_jump(&view->lists[FOCUS_SOURCE], row->source_row);
    }
    view->place = current_row(view)->place;
}

static void jump_to_code(CountersView *view, size_t row)
{
    view->focus = FOCUS_CODE;
    list_jump(&view->lists[FOCUS_CODE], row);
    match_panes(view);
}

static bool make_annotation(JobWork *work, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
{
    const CountsRequest *request = work->request;
    Counts *counts = request->counts;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counts->lock);
    work->result = annotation_new(counts->binary_counts, counts->session->image, counts->sources,
                                  request->function, request->context_rank);
    return true;
}

static void show_annotation(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    CountersView *view = owner;
    bool is_new = !view->annotation;
    annotation_free(view->annotation);
    view->annotation = g_steal_pointer(&work->result);

    const Annotation *annotation = view->annotation;
    view->context_rank = annotation->context_rank;
    list_set_count(&view->lists[FOCUS_CODE], annotation->code->len);
    list_set_count(&view->lists[FOCUS_SOURCE], annotation->source->len);
    size_t row = annotation_find(annotation, view->place);
    jump_to_code(view, row != NO_ROW ? row : annotation_hottest(annotation, view->inlined));

    // Lists that have not been drawn yet cannot centre their cursor.
    for (List *list = &view->lists[FOCUS_CODE]; is_new && list <= &view->lists[FOCUS_SOURCE]; list++)
        list->top = list->cursor - MIN(list->cursor, ROWS_ABOVE_CURSOR);
}

static void ask_for_annotation(CountersView *view)
{
    static const JobType type = {
        .run = make_annotation,
        .finish = show_annotation,
        .free_request = free_request,
        .free_result = (GDestroyNotify)annotation_free,
    };

    view->focus = FOCUS_CODE;
    if (view->counts && !view->counts->failure)
        start_job(view, &type, ALL_CONTEXTS);
}

static void close_function(CountersView *view)
{
    job_drop(&view->job);
    g_clear_pointer(&view->annotation, annotation_free);
    g_clear_pointer(&view->inlined, g_free);
    view->lists[FOCUS_CODE] = view->lists[FOCUS_SOURCE] = (List){0};
    view->function = view->place = NO_PLACE;
    view->context_rank = ALL_RANKS;
    view->focus = FOCUS_FUNCTIONS;
    view->came_from_other_view = false;
}

static void point_at_function(CountersView *view, Place entry)
{
    const GArray *functions = view->counts->list->functions;
    for (size_t i = 0; i < functions->len; i++)
        if (g_array_index(functions, CountedFunction, i).entry == entry)
            list_jump(&view->lists[FOCUS_FUNCTIONS], i);
}

static void open_function(CountersView *view, Place entry, Place place)
{
    close_function(view);
    view->function = entry;
    view->place = place;
    point_at_function(view, entry);
    ask_for_annotation(view);
}

// The request is a BinaryId.
static bool collect(JobWork *work, Progress *progress, GError **error)
{
    const BinaryId *binary = work->request;
    work->result = counts_collect(work->session, work->selection, *binary, progress);
    return progress_check(progress, error);
}

static void show_counts(void *owner, JobWork *work, const GError *error)
{
    CountersView *view = owner;
    if (error)
        return;

    view->counts = g_steal_pointer(&work->result);
    view->lists[FOCUS_FUNCTIONS] = (List){0};
    list_set_count(&view->lists[FOCUS_FUNCTIONS], view->counts->list->functions->len);
    if (view->function != NO_PLACE) {
        point_at_function(view, view->function);
        ask_for_annotation(view);
    }
}

// Collects new counts, unless the view has the wanted ones already.
static void ask_for_counts(CountersView *view)
{
    static const JobType type = {
        .run = collect,
        .finish = show_counts,
        .free_request = g_free,
        .free_result = (GDestroyNotify)counts_unref,
    };

    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    if (view->pattern) {
        g_ptr_array_set_size(selection->contexts, 0);
        g_ptr_array_add(selection->contexts, g_strdup(view->pattern));
    }

    const Counts *counts = view->counts;
    if (counts && counts->binary && selection_equal(counts->selection, selection) &&
        (view->binary == UNMAPPED_BINARY || view->binary == counts->binary->id)) {
        if (view->function != NO_PLACE)
            ask_for_annotation(view);
        return;
    }

    job_drop(&view->job);
    g_clear_pointer(&view->counts, counts_unref);
    g_clear_pointer(&view->annotation, annotation_free);
    view->context_rank = ALL_RANKS;
    view->focus = view->function == NO_PLACE ? FOCUS_FUNCTIONS : FOCUS_CODE;
    job_start_on(view->shell, selection, &view->counting, &type, view,
                 g_memdup2(&view->binary, sizeof view->binary));
}

static bool list_contexts(JobWork *work, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
{
    const CountsRequest *request = work->request;
    work->result = counts_list_contexts(request->counts, request->function, request->place);
    return true;
}

static void show_contexts(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    CountersView *view = owner;
    const CountsRequest *request = work->request;
    const GArray *contexts = work->result;
    if (contexts->len == 0) {
        shell_say(view->shell, "No context is known in which this ran");
        return;
    }

    g_clear_pointer(&view->contexts, g_array_unref);
    view->contexts = g_steal_pointer(&work->result);
    jump_to_code(view, annotation_find(view->annotation, request->place));
    view->lists[FOCUS_CONTEXTS] = (List){0};
    list_set_count(&view->lists[FOCUS_CONTEXTS], view->contexts->len);
    view->focus = FOCUS_CONTEXTS;
}

static bool find_occurrence(JobWork *work, Progress *progress, GError **error)
{
    const CountsRequest *request = work->request;
    Counts *counts = request->counts;
    g_autoptr(GArray) stack = NULL;
    g_autofree char *pattern = NULL;
    if (request->context != ALL_CONTEXTS) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counts->lock);
        stack = binary_counts_stack(counts->binary_counts, request->context, request->place);
        pattern = binary_counts_pattern(counts->binary_counts, request->context, request->place);
    }

    work->result = g_new0(Occurrence, 1);
    OccurrenceQuery query = {.place = request->place, .stack = stack, .pattern = pattern};
    return occurrence_find(counts->session, counts->selection, &query, work->result, progress, error);
}

static void show_occurrence(void *owner, JobWork *work, const GError *error)
{
    CountersView *view = owner;
    const CountsRequest *request = work->request;
    const Occurrence *found = work->result;
    Destination destination = {.kind = found->is_sample ? TO_SAMPLE : TO_POSITION,
                               .position = found->position,
                               .sample = found->sample,
                               .place = request->place,
                               .occurrence = found->occurrence};

    if (!error)
        shell_go(view->shell, VIEW_FLOW, &destination);
    else if (error->code != ERROR_CANCELLED)
        shell_complain(view->shell, "There is no occurrence to show: %s", error->message);
}

static ContextId current_context(const CountersView *view)
{
    return g_array_index(view->contexts, ContextRow, view->lists[FOCUS_CONTEXTS].cursor).context;
}

static void open_current(CountersView *view)
{
    static const JobType listing = {
        .run = list_contexts,
        .finish = show_contexts,
        .free_request = free_request,
        .free_result = (GDestroyNotify)g_array_unref,
    };
    static const JobType finding = {.run = find_occurrence,
                                    .finish = show_occurrence,
                                    .free_request = free_request,
                                    .free_result = g_free};

    const List *functions = &view->lists[FOCUS_FUNCTIONS];
    if (view->focus == FOCUS_FUNCTIONS && functions->count > 0)
        open_function(view,
                      g_array_index(view->counts->list->functions, CountedFunction, functions->cursor).entry,
                      NO_PLACE);
    else if (view->focus == FOCUS_CONTEXTS)
        // A sole context may only stand for stacks that were not recorded, so any occurrence will do.
        start_job(view, &finding, view->contexts->len == 1 ? ALL_CONTEXTS : current_context(view));
    else if (current_row(view))
        start_job(view, &listing, ALL_CONTEXTS);
}

static void count_in_current_context(CountersView *view)
{
    const GArray *contexts = view->annotation->contexts;
    for (size_t rank = 0; rank < contexts->len; rank++)
        if (g_array_index(contexts, ContextCount, rank).context == current_context(view))
            view->context_rank = (int)rank;
    ask_for_annotation(view);
}

static void follow_branch(CountersView *view, const CodeRow *row)
{
    if (row->target == NO_PLACE)
        return;

    size_t target = annotation_find(view->annotation, row->target);
    if (target != NO_ROW)
        jump_to_code(view, target);
    else if (row->target_function != NO_PLACE)
        open_function(view, row->target_function, row->target);
    else
        shell_say(view->shell, "That leads to a stub or to another binary: %s chooses one",
                  action_key(VIEW_COUNTERS, ACTION_CHOOSE_BINARY).text);
}

static void take_binary(void *data, size_t item)
{
    CountersView *view = data;
    if (!view->counts)
        return;
    view->binary = ((const BinaryInfo *)view->counts->binaries->pdata[item])->id;
    g_clear_pointer(&view->pattern, g_free);
    close_function(view);
    ask_for_counts(view);
}

static void choose_binary(CountersView *view)
{
    const GPtrArray *binaries = view->counts->binaries;
    g_autofree const char **paths = g_new(const char *, binaries->len);
    for (size_t i = 0; i < binaries->len; i++)
        paths[i] = ((const BinaryInfo *)binaries->pdata[i])->path;
    if (binaries->len > 0)
        shell_menu(view->shell, "Count in the binary", paths, binaries->len, take_binary, view);
}

// Returns false if Esc should leave the view.
static bool go_back(CountersView *view)
{
    if (view->focus == FOCUS_CONTEXTS) {
        job_drop(&view->job);
        view->focus = FOCUS_CODE;
        return true;
    }

    bool stays_in_view = view->focus != FOCUS_FUNCTIONS && !view->came_from_other_view;
    if (stays_in_view)
        close_function(view);
    view->came_from_other_view = false;
    return stays_in_view;
}

static bool act_on_annotation(CountersView *view, const CodeRow *row, Action action)
{
    switch (action) {
    case ACTION_NEXT_CONTEXT:
    case ACTION_PREVIOUS_CONTEXT:
        view->context_rank += action == ACTION_NEXT_CONTEXT ? 1 : -1;
        ask_for_annotation(view);
        return true;
    case ACTION_SELECT:
        if (view->focus == FOCUS_CONTEXTS)
            count_in_current_context(view);
        return true;
    case ACTION_NEXT_PANE:
        view->focus =
            view->focus == FOCUS_CODE && view->annotation->source->len > 0 ? FOCUS_SOURCE : FOCUS_CODE;
        return true;
    case ACTION_HOTTEST:
        jump_to_code(view, annotation_hottest(view->annotation, NULL));
        return true;
    case ACTION_RIGHT:
        follow_branch(view, row);
        return true;
    default:
        return false;
    }
}

static bool act(void *data, Action action)
{
    CountersView *view = data;
    if (action == ACTION_BACK)
        return go_back(view);
    if (!view->counts)
        return false;

    if (action == ACTION_CHOOSE_BINARY) {
        choose_binary(view);
    } else if (action == ACTION_ALL_CONTEXTS) {
        g_clear_pointer(&view->pattern, g_free);
        view->context_rank = ALL_RANKS;
        ask_for_counts(view);
    } else if (action == ACTION_OPEN) {
        open_current(view);
    } else if (list_act(&view->lists[view->focus], action)) {
        match_panes(view);
    } else {
        const CodeRow *row = current_row(view);
        if (!row)
            return false;
        return act_on_annotation(view, row, action);
    }
    return true;
}

static bool styled_text_matches(const StyledText *styled, const char *text)
{
    for (size_t i = 0; i < styled->count; i++)
        if (search_matches(styled->pieces[i].text, text))
            return true;
    return false;
}

static bool row_matches(void *data, size_t row, const char *text)
{
    const CountersView *view = data;
    switch (view->focus) {
    case FOCUS_FUNCTIONS:
        return search_matches(g_array_index(view->counts->list->functions, CountedFunction, row).name, text);
    case FOCUS_CODE:
        return styled_text_matches(&annotation_code(view->annotation, row)->text, text);
    case FOCUS_SOURCE:
        return styled_text_matches(&annotation_source(view->annotation, row)->text, text);
    default:
        return search_matches(g_array_index(view->contexts, ContextRow, row).text, text);
    }
}

static bool search(void *data, const char *text, Direction direction)
{
    CountersView *view = data;
    bool has_rows = view->focus == FOCUS_FUNCTIONS ? view->counts != NULL : view->annotation != NULL;
    if (!has_rows || !list_search(&view->lists[view->focus], text, direction, row_matches, view))
        return false;

    match_panes(view);
    return true;
}

static bool mouse(void *data, const Mouse *event)
{
    CountersView *view = data;
    for (Focus focus = 0; focus < FOCUS_COUNT; focus++) {
        if (list_mouse(&view->lists[focus], event)) {
            view->focus = focus;
            match_panes(view);
            return true;
        }
    }
    return false;
}

static bool offers(void *data, Action action)
{
    const CountersView *view = data;
    const CodeRow *row = current_row(view);
    switch (action) {
    case ACTION_OPEN:
        return view->counts && !view->counts->failure;
    case ACTION_BACK:
        return view->focus != FOCUS_FUNCTIONS && !view->came_from_other_view;
    case ACTION_SELECT:
        return view->focus == FOCUS_CONTEXTS;
    case ACTION_ALL_CONTEXTS:
        return view->pattern || view->context_rank != ALL_RANKS;
    case ACTION_CHOOSE_BINARY:
        return view->counts && view->counts->binaries->len > 1;
    case ACTION_NEXT_CONTEXT:
    case ACTION_PREVIOUS_CONTEXT:
        return row && view->annotation->contexts->len > 1;
    case ACTION_RIGHT:
        return row && row->target != NO_PLACE;
    default:
        return row != NULL;
    }
}

static void notice(void *data, unsigned notices)
{
    CountersView *view = data;
    if (!(notices & NOTICE_SELECTION))
        return;
    if (view->counts)
        g_clear_pointer(&view->pattern, g_free);
    ask_for_counts(view);
}

static void go(void *data, const Destination *destination)
{
    CountersView *view = data;
    if (destination->kind != TO_FUNCTION)
        return;
    close_function(view);
    g_free(view->pattern);
    view->pattern = g_strdup(destination->context);
    view->binary = place_binary(destination->function);
    view->function = destination->function;
    view->inlined = g_strdup(destination->name);
    view->came_from_other_view = true;
    ask_for_counts(view);
}

static void *create(Shell *shell)
{
    CountersView *view = g_new(CountersView, 1);
    *view = (CountersView){.shell = shell, .context_rank = ALL_RANKS};
    return view;
}

static void destroy(void *data)
{
    CountersView *view = data;
    close_function(view);
    counts_unref(view->counts);
    g_clear_pointer(&view->contexts, g_array_unref);
    g_free(view->pattern);
    g_free(view);
}

static bool must_wait(void *data, G_GNUC_UNUSED Action action)
{
    const CountersView *view = data;
    return view->counting || view->job;
}

const ViewType counters_view = {
    .create = create,
    .destroy = destroy,
    .draw = counters_draw,
    .act = act,
    .notice = notice,
    .mouse = mouse,
    .go = go,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
