#include "model/cursor/cursor_moves.h"
#include "model/cursor/cursor_search.h"
#include "model/open/open.h"
#include "model/pt/span_find.h"
#include "tests/support/flow_steps.h"

#include <inttypes.h>
#include <string.h>

#define LEDGER "record(build('ledger.c'), status=-11, psb_period=256)"

static bool holds(const char *name, const char *text)
{
    return strstr(name, text) != NULL;
}

static bool search(Cursor *cursor, const char *text, Direction direction)
{
    g_autoptr(Query) query = query_new(cursor->session->image, text, holds, NULL);
    return cursor_search(cursor, query, direction, NULL);
}

static size_t count_matches(Session *session, const char *text, Direction direction)
{
    g_auto(Cursor) cursor = {.session = session};
    cursor_go_to_time(&cursor, thread_named(session, "ledger"), direction == FORWARDS ? 1 : END_OF_TIME,
                      NULL);
    size_t count = 0;
    while (search(&cursor, text, direction))
        count++;
    return count;
}

static Cursor cursor_at(Session *session, const char *text)
{
    Cursor cursor = {.session = session};
    cursor_go_to_time(&cursor, thread_named(session, "ledger"), 1, NULL);
    g_assert_true(search(&cursor, text, FORWARDS));
    return cursor;
}

static const SourceFrame *source_at(const Cursor *cursor)
{
    return &place_source(cursor->session->image, cursor_read(cursor).place).frames[0];
}

// The nearest step from `start` that is less deep than `depth`, or NULL.
static const WalkedStep *find_shallower(const GArray *steps, size_t start, uint32_t depth,
                                        Direction direction)
{
    for (size_t i = start + (size_t)direction; i < steps->len; i += (size_t)direction)
        if (walked(steps, i)->depth < depth)
            return walked(steps, i);
    return NULL;
}

static void check_over_and_out(Session *session, const GArray *steps, size_t start, Direction direction,
                               bool is_out)
{
    const WalkedStep *origin = walked(steps, start);
    const WalkedStep *expected = find_shallower(steps, start, origin->depth + !is_out, direction);
    g_auto(Cursor) cursor = cursor_on(session, origin);
    bool moved = is_out ? cursor_step_out(&cursor, 0, direction, NULL)
                        : cursor_step_over(&cursor, GRANULARITY_INSTRUCTION, direction, NULL);
    g_assert_true(moved == (expected != NULL));
    assert_cursor_on(&cursor, expected ? expected : origin);
}

static void test_over_and_out_follow_the_stack(void)
{
    g_autoptr(Session) whole = open_recorded(CHOPPED_WORKERS);
    g_autoptr(GArray) steps = walk_steps(whole, thread_named(whole, "worker-1"));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 20; round++) {
        // A fresh session starts without the history, and gets it once a move needs it.
        g_autoptr(Session) session = session_open(whole->recording->path, &(SessionOptions){0}, NULL);
        for (int i = 0; i < 40; i++) {
            size_t start = (size_t)g_rand_int_range(random, 0, (int)steps->len);
            check_over_and_out(session, steps, start, i % 2 ? FORWARDS : BACKWARDS, g_rand_boolean(random));
        }
    }
}

static void test_over_by_line_stays_in_the_function(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER);
    g_auto(Cursor) cursor = cursor_at(session, "settle");
    FlowPoint spots[20];
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++) {
        uint32_t line = source_at(&cursor)->line;
        spots[i] = cursor_read(&cursor).point;
        g_assert_true(cursor_step_over(&cursor, GRANULARITY_LINE, FORWARDS, NULL));
        g_assert_cmpstr(source_at(&cursor)->name, ==, "settle");
        g_assert_cmpuint(source_at(&cursor)->line, !=, line);
    }
    for (size_t i = G_N_ELEMENTS(spots); i-- > 0;) {
        g_assert_true(cursor_step_over(&cursor, GRANULARITY_LINE, BACKWARDS, NULL));
        g_assert_cmpint(flow_point_compare(cursor_read(&cursor).point, spots[i]), ==, 0);
    }
}

static void test_over_by_call_visits_siblings(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER);
    g_auto(Cursor) cursor = cursor_at(session, "find_account");
    for (int i = 1; i < 26; i++) {
        g_assert_true(cursor_step_over(&cursor, GRANULARITY_CALL, FORWARDS, NULL));
        g_assert_cmpstr(source_at(&cursor)->name, ==, i % 2 ? "post" : "find_account");
    }
    g_assert_false(cursor_step_over(&cursor, GRANULARITY_CALL, FORWARDS, NULL));
}

static void test_frame_edges(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER);
    g_auto(Cursor) cursor = cursor_at(session, "checksum");
    FlowPoint entry = cursor_read(&cursor).point;
    g_assert_true(cursor_to_frame_edge(&cursor, FORWARDS, NULL));
    g_assert_cmpint(cursor_read(&cursor).class, ==, INSTRUCTION_RETURN);
    g_assert_true(cursor_to_frame_edge(&cursor, BACKWARDS, NULL));
    g_assert_cmpint(flow_point_compare(cursor_read(&cursor).point, entry), ==, 0);

    g_assert_true(search(&cursor, "settle", FORWARDS));
    g_assert_true(cursor_to_frame_edge(&cursor, FORWARDS, NULL));
    g_assert_false(cursor_advance(&cursor, FORWARDS, NULL));
}

static void test_search_finds_each_call_once(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER);
    g_auto(Cursor) cursor = cursor_at(session, "find_account");
    Step entry = cursor_read(&cursor);
    g_autofree char *linked = g_strdup_printf("%" PRIx64, place_address(entry.place));
    g_autofree char *loaded = g_strdup_printf(" 0x%" PRIX64 " ", entry.address);
    for (Direction direction = BACKWARDS; direction <= FORWARDS; direction += 2) {
        g_assert_cmpuint(count_matches(session, "find_acc", direction), ==, 13);
        g_assert_cmpuint(count_matches(session, "post", direction), ==, 13);
        g_assert_cmpuint(count_matches(session, loaded, direction), ==, 13);
        g_assert_cmpuint(count_matches(session, linked, direction), >=, 13);
        g_assert_cmpuint(count_matches(session, "ledger.c:30", direction), ==, 12);
        g_assert_cmpuint(count_matches(session, "no_such_function", direction), ==, 0);
        g_assert_cmpuint(count_matches(session, "gap", direction), ==, 0);
    }
    g_assert_true(search(&cursor, "fee", FORWARDS));
    g_assert_cmpstr(source_at(&cursor)->name, ==, "post");
}

static void test_cancelled_search_stays(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER);
    g_auto(Cursor) cursor = cursor_at(session, "checksum");
    FlowPoint start = cursor_read(&cursor).point;
    g_autoptr(Query) query = query_new(session->image, "settle", holds, NULL);
    g_assert_false(cursor_search(&cursor, query, FORWARDS, &(Progress){.cancelled = true}));
    g_assert_cmpint(flow_point_compare(cursor_read(&cursor).point, start), ==, 0);
}

static void check_ending(const char *recording, const char *comm, Ending ending, const char *function)
{
    g_autoptr(Session) session = open_recorded(recording);
    g_auto(Cursor) cursor = {.session = session};
    cursor_enter(&cursor, span_last_of_thread(session, thread_named(session, comm), NULL), BACKWARDS);
    g_assert_cmpint(cursor_to_culprit(&cursor), ==, ending);
    if (function)
        g_assert_cmpstr(source_at(&cursor)->name, ==, function);
}

static void test_culprits(void)
{
    check_ending(LEDGER, "ledger", ENDING_INTERRUPTED, "post");
    check_ending(CHOPPED_WORKERS, "worker-1", ENDING_PLAIN, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cursor-moves/over-and-out-follow-the-stack", test_over_and_out_follow_the_stack);
    g_test_add_func("/cursor-moves/over-by-line-stays-in-the-function",
                    test_over_by_line_stays_in_the_function);
    g_test_add_func("/cursor-moves/over-by-call-visits-siblings", test_over_by_call_visits_siblings);
    g_test_add_func("/cursor-moves/frame-edges", test_frame_edges);
    g_test_add_func("/cursor-moves/search-finds-each-call-once", test_search_finds_each_call_once);
    g_test_add_func("/cursor-moves/cancelled-search-stays", test_cancelled_search_stays);
    g_test_add_func("/cursor-moves/culprits", test_culprits);
    return g_test_run();
}
