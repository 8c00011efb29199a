// A call's row needs its duration, so the rows of its callees wait in a buffer until it ends. If the first
// pass overflows the buffer, from then on it only notes the few calls with more callees than the buffer
// takes, such as main. The second pass knows those as they start, and so never waits for more than one small
// call.
#include "model/timeline/call_list.h"

#include "model/timeline/follow_waits.h"

typedef struct {
    Call call;
    uint64_t ordinal; // how many calls were entered before it
    uint32_t depth;
} CallRow;

typedef struct {
    uint64_t ordinal;
    uint64_t rows_before; // how many rows came before the call's own
    bool has_row;
} OpenRow;

typedef struct {
    const CallList *list;
    const Selection *selection;
    bool is_second_pass, has_overflowed, has_stopped;

    CallDepth depth;
    GArray *open;     // OpenRow
    uint64_t entered; // calls
    uint64_t rows;    // so far, counting those of open calls

    GArray *buffer; // CallRow: the last of the rows
    GArray *large;  // CallRow: the calls with more rows than the budget; for the second pass, by ordinal
    guint next_large;
    uint64_t next_ordinal; // the calls before it have been visited, in either pass
} CallLister;

static void *tag_all(void *lister, G_GNUC_UNUSED Place function)
{
    return lister;
}

static void flush(CallLister *lister)
{
    for (guint i = 0; i < lister->buffer->len && !lister->has_stopped; i++) {
        const CallRow *row = &g_array_index(lister->buffer, CallRow, i);
        if (row->ordinal < lister->next_ordinal)
            continue;
        lister->next_ordinal = row->ordinal + 1;
        lister->has_stopped = !lister->list->visit(lister->list->data, &row->call, row->depth);
    }
    g_array_set_size(lister->buffer, 0);
}

static void enter(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    CallLister *lister = data;
    CallRow row = {.ordinal = lister->entered++,
                   .depth = call_depth_enter(&lister->depth, lister->selection, call)};
    OpenRow open = {.ordinal = row.ordinal,
                    .rows_before = lister->rows,
                    .has_row = call_depth_is_kept(&lister->depth, lister->list->limits)};
    g_array_append_val(lister->open, open);
    if (!open.has_row)
        return;

    lister->rows++;
    if (lister->has_overflowed)
        return;

    bool is_large = lister->is_second_pass && lister->next_large < lister->large->len &&
                    g_array_index(lister->large, CallRow, lister->next_large).ordinal == row.ordinal;
    if (is_large)
        row = g_array_index(lister->large, CallRow, lister->next_large++);
    g_array_append_val(lister->buffer, row);

    // All callers of a large call are large too, so no row before it is still waiting.
    if (is_large)
        flush(lister);
    else if (!lister->is_second_pass && lister->buffer->len > lister->list->budget)
        lister->has_overflowed = true;
}

// Completes the call's row, or drops it with those of its callees, which cannot have been longer.
static void end_row(CallLister *lister, OpenRow open, const Call *call)
{
    uint64_t count = lister->rows - open.rows_before; // the call's row and its callees'
    bool is_kept = call_measure(call, MEASURE_ELAPSED) >= lister->list->limits.min_duration;
    if (!is_kept)
        lister->rows = open.rows_before;

    if (is_kept && !lister->is_second_pass && count > lister->list->budget) {
        CallRow row = {.call = *call, .ordinal = open.ordinal, .depth = lister->depth.open};
        g_array_append_val(lister->large, row);
    }
    if (lister->has_overflowed || count > lister->buffer->len)
        return;

    guint index = lister->buffer->len - (guint)count;
    if (is_kept)
        g_array_index(lister->buffer, CallRow, index).call = *call;
    else
        g_array_set_size(lister->buffer, index);
    if (index == 0)
        flush(lister);
}

static bool leave(void *data, G_GNUC_UNUSED void *tag, const Call *call)
{
    CallLister *lister = data;
    OpenRow open = g_array_index(lister->open, OpenRow, lister->open->len - 1);
    g_array_set_size(lister->open, lister->open->len - 1);
    call_depth_leave(&lister->depth);

    if (open.has_row)
        end_row(lister, open, call);
    return !lister->has_stopped;
}

static int compare_ordinals(const void *a, const void *b)
{
    return sorted_compare(((const CallRow *)a)->ordinal, ((const CallRow *)b)->ordinal);
}

bool call_list_run(Session *session, const Selection *selection, const CallList *list, Notes *notes,
                   Progress *progress, GError **error)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(OpenRow));
    g_autoptr(GArray) buffer = g_array_new(false, false, sizeof(CallRow));
    g_autoptr(GArray) large = g_array_new(false, false, sizeof(CallRow));
    const CallLister fresh = {
        .list = list,
        .selection = selection,
        .open = open,
        .buffer = buffer,
        .large = large,
    };

    CallLister lister = fresh;
    CallWatcher watcher = {
        .data = &lister, .tag = tag_all, .enter = enter, .leave = leave, .with_system_calls = true};
    if (!calls_follow_with_waits(session, selection, &watcher, notes, progress, error))
        return false;
    if (!lister.has_overflowed) {
        flush(&lister);
        return true;
    }

    g_array_sort(large, compare_ordinals);
    g_array_set_size(buffer, 0);
    uint64_t next_ordinal = lister.next_ordinal;
    lister = fresh;
    lister.next_ordinal = next_ordinal;
    lister.is_second_pass = true;
    g_autoptr(Notes) repeated = notes_new();
    return calls_follow_with_waits(session, selection, &watcher, repeated, progress, error);
}
