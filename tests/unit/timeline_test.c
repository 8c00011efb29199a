// However small its budget, a timeline shows what a plain list of all calls would.
#include "model/open/open.h"
#include "model/timeline/call_list.h"
#include "model/timeline/follow_items.h"
#include "model/timeline/timeline.h"
#include "tests/support/recorded.h"

#include <inttypes.h>
#include <string.h>

#define SMALL_BUDGET 300
#define CELLS 60

static bool keep_item(void *items, const TimelineItem *item)
{
    g_array_append_vals(items, item, 1);
    return true;
}

static bool touches(const TimelineItem *item, TimelineWindow window)
{
    return item->call.thread == window.thread && item->start < window.to &&
           (item->end > window.from || item->start >= window.from);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// The items of the window that are at least a cell long, a line each.
static char *describe_long_items(const GArray *items, TimelineWindow window)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < items->len; i++) {
        const TimelineItem *item = &g_array_index(items, TimelineItem, i);
        if (touches(item, window) && !item->is_folded && timeline_item_duration(item) >= window.cell_ns)
            g_ptr_array_add(lines, g_strdup_printf("%u %" PRIu64 "-%" PRIu64 " kind %d %" PRIx64
                                                   " whole %d, %" PRIu64 " instructions",
                                                   item->depth, item->start, item->end, item->kind,
                                                   item->call.function, call_is_whole(&item->call),
                                                   item->call.instructions));
    }

    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

// Each call in the window that is too short to see lies within a folded item of its depth or above.
static void assert_covers_short_calls(const GArray *shown, const GArray *all, TimelineWindow window)
{
    for (guint i = 0; i < all->len; i += 7) {
        const TimelineItem *item = &g_array_index(all, TimelineItem, i);
        if (!touches(item, window) || item->kind != ITEM_CALL ||
            timeline_item_duration(item) >= window.cell_ns || item->start <= window.from)
            continue;

        bool is_covered = false;
        for (guint k = 0; k < shown->len && !is_covered; k++) {
            const TimelineItem *box = &g_array_index(shown, TimelineItem, k);
            is_covered = box->is_folded && box->depth <= item->depth && box->start <= item->start &&
                         item->end <= box->end;
        }
        g_assert_true(is_covered);
    }
}

static void test_windows(const void *description)
{
    g_autoptr(Session) session = recorded_open(description, 2);
    g_autoptr(Selection) selection = selection_new();
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(TimelineItem));
    g_assert_true(timeline_follow(session, selection, keep_item, all, NULL, NULL, NULL));

    g_autoptr(Timeline) timeline = timeline_new(session, selection, SMALL_BUDGET, NULL, NULL);
    g_assert_cmpuint(timeline->resolution, >, 16);
    size_t kept = 0;
    for (guint i = 0; i < timeline->threads->len; i++)
        kept += timeline->items[g_array_index(timeline->threads, uint32_t, i)]->len;
    g_assert_cmpuint(kept * 4, <, all->len);

    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    for (int round = 0; round < 150; round++) {
        const TimelineItem *near =
            &g_array_index(all, TimelineItem, g_rand_int_range(random, 0, (int)all->len));
        uint64_t cell_ns = (uint64_t)1
                           << g_rand_int_range(random, 0, (int)g_bit_storage(timeline->resolution) + 2);
        uint64_t from = near->end - cell_ns * (uint64_t)g_rand_int_range(random, 0, CELLS);
        TimelineWindow window = {
            .thread = near->call.thread, .from = from, .to = from + cell_ns * CELLS, .cell_ns = cell_ns};

        g_autoptr(GArray) shown = timeline_window(session, selection, timeline, window, NULL, NULL);
        g_autofree char *found = describe_long_items(shown, window),
                        *expected = describe_long_items(all, window);
        g_assert_cmpstr(found, ==, expected);
        assert_covers_short_calls(shown, all, window);
    }
}

// The view decodes such a window while the timeline is still being built.
static void test_window_within_a_wait(void)
{
    g_autoptr(Session) session = recorded_open("per-cpu timing=cyc time_slice=2000", 2);
    g_autoptr(Selection) selection = selection_new();
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(TimelineItem));
    g_assert_true(timeline_follow(session, selection, keep_item, all, NULL, NULL, NULL));

    unsigned waits = 0;
    for (guint i = 0; i < all->len && waits < 20; i++) {
        const TimelineItem *wait = &g_array_index(all, TimelineItem, i);
        if (wait->kind != ITEM_OFF_CPU || timeline_item_duration(wait) < 4)
            continue;

        TimelineWindow window = {
            .thread = wait->call.thread, .from = wait->start + 1, .to = wait->end - 1, .cell_ns = 1};
        g_autoptr(GArray) shown = timeline_window(session, selection, NULL, window, NULL, NULL);
        g_assert_cmpuint(shown->len, ==, wait->depth + 1);
        for (guint depth = 0; depth < shown->len; depth++) {
            const TimelineItem *item = &g_array_index(shown, TimelineItem, depth);
            g_assert_cmpint(item->kind, ==, depth == wait->depth ? ITEM_OFF_CPU : ITEM_CALL);
            g_assert_cmpuint(item->start, ==, window.from);
            g_assert_cmpuint(item->off_cpu, ==, window.to - window.from);
        }
        waits++;
    }
    g_assert_cmpuint(waits, >, 0);
}

static TimelineItem call_item(uint32_t depth, Place function, uint64_t start, uint64_t end)
{
    return (TimelineItem){.start = start,
                          .end = end,
                          .call = {.function = function, .start = start, .end = end},
                          .calls = 1,
                          .depth = depth};
}

// The example of model/timeline/item.h.
static void test_folding(void)
{
    const TimelineItem calls[] = {call_item(2, 'n', 3, 5),   call_item(1, 'p', 2, 30),
                                  call_item(2, 'c', 32, 33), call_item(1, 'a', 31, 35),
                                  call_item(1, 'b', 36, 39), call_item(0, 'm', 0, 100)};
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(TimelineItem));
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        timeline_fold(items, calls[i], 10);

    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < items->len; i++) {
        const TimelineItem *item = &g_array_index(items, TimelineItem, i);
        g_string_append_printf(text, "%c%s x%d [%d %d] ", (char)item->call.function,
                               item->is_mixed ? "+" : "", (int)item->calls, (int)item->start, (int)item->end);
    }
    g_assert_cmpstr(text->str, ==, "n x1 [3 5] p x1 [2 30] a+ x2 [31 39] m x1 [0 100] ");
}

static bool print_call(void *text, const Call *call, uint32_t depth)
{
    g_string_append_printf(text, "%u %u %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", call->thread, depth,
                           call->function, call->start, call->end);
    return true;
}

static char *list_calls(Session *session, CallLimits limits, size_t budget)
{
    g_autoptr(Selection) selection = selection_new();
    g_autoptr(Notes) notes = notes_new();
    GString *text = g_string_new(NULL);
    CallList list = {.limits = limits, .budget = budget, .visit = print_call, .data = text};
    g_assert_true(call_list_run(session, selection, &list, notes, NULL, NULL));
    return g_string_free(text, false);
}

static void test_list_in_two_passes(const void *recording)
{
    g_autoptr(Session) session = recorded_open(recording, 2);
    const CallLimits limits[] = {{0}, {.levels = 4}, {.min_duration = 200}};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *expected = list_calls(session, limits[i], SIZE_MAX);
        g_assert_cmpuint(strlen(expected), >, 500);
        for (size_t budget = 1; budget < 20000; budget *= 5) {
            g_autofree char *found = list_calls(session, limits[i], budget);
            g_assert_cmpstr(found, ==, expected);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timeline/folding", test_folding);
    g_test_add_data_func("/timeline/windows/cycles", "static timing=cyc psb_period=256 time_slice=2000",
                         test_windows);
    g_test_add_data_func("/timeline/windows/ticks", "static psb_period=256", test_windows);
    g_test_add_data_func("/timeline/windows/gaps", "static timing=cyc overflow_period=2000", test_windows);
    g_test_add_func("/timeline/windows/within-a-wait", test_window_within_a_wait);
    g_test_add_data_func("/timeline/list-in-two-passes/one-thread", "static", test_list_in_two_passes);
    g_test_add_data_func("/timeline/list-in-two-passes/threads", "per-cpu", test_list_in_two_passes);
    return g_test_run();
}
