#include "model/open/open.h"
#include "model/pt/span_find.h"
#include "tests/support/flow_steps.h"

#include <glib/gstdio.h>
#include <string.h>

// The recording names another C library, which is missing, so that the flow has gaps.
static Session *open_without_library(void)
{
    g_autoptr(Session) whole = open_recorded(CHOPPED_WORKERS);
    g_autofree char *bytes = NULL, *path = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(whole->recording->path, &bytes, &size, NULL));
    for (char *name; (name = memmem(bytes, size, "libc.so", strlen("libc.so")));)
        name[0] = 'L';
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    Session *session = session_open(path, &(SessionOptions){.image.buildid_dir = "tests/unit"}, NULL);
    g_unlink(path);
    return session;
}

static void check_against_walk(Session *session)
{
    uint32_t thread = thread_named(session, "worker-2");
    g_autoptr(GArray) steps = walk_steps(session, thread);
    g_auto(Cursor) cursor = {.session = session};
    g_assert_true(cursor_enter(&cursor, span_first_of_thread(session, thread, NULL), FORWARDS));
    for (size_t i = 0; i < steps->len; i++) {
        assert_cursor_on(&cursor, walked(steps, i));
        g_assert_true(i == 0 || flow_point_compare(walked(steps, i - 1)->point, walked(steps, i)->point) < 0);
        g_assert_true(cursor_advance(&cursor, FORWARDS, NULL) == (i + 1 < steps->len));
    }
    for (size_t i = steps->len; i-- > 0;) {
        assert_cursor_on(&cursor, walked(steps, i));
        g_assert_true(cursor_advance(&cursor, BACKWARDS, NULL) == (i > 0));
    }
}

static void test_agrees_with_walk(void)
{
    g_autoptr(Session) session = open_recorded(CHOPPED_WORKERS);
    check_against_walk(session);
}

static void test_agrees_with_walk_over_gaps(void)
{
    g_autoptr(Session) session = open_without_library();
    check_against_walk(session);
    g_autoptr(GArray) steps = walk_steps(session, thread_named(session, "worker-2"));
    size_t gaps = 0;
    for (size_t i = 0; i < steps->len; i++) {
        if (walked(steps, i)->kind == RUN_GAP) {
            g_auto(Cursor) cursor = cursor_on(session, walked(steps, i));
            assert_cursor_on(&cursor, walked(steps, i));
            gaps++;
        }
    }
    g_assert_cmpuint(gaps, >, 0);
}

// The second session has no history, so its spans are partial.
static void test_random_steps_return(void)
{
    g_autoptr(Session) whole = open_recorded(CHOPPED_WORKERS);
    g_autoptr(Session) session = open_recorded(CHOPPED_WORKERS);
    g_autoptr(GArray) steps = walk_steps(whole, thread_named(whole, "worker-1"));
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 200; round++) {
        int distance = g_rand_int_range(random, 1, 2000);
        size_t start = (size_t)g_rand_int_range(random, 0, (int)steps->len - distance);
        g_auto(Cursor) cursor = cursor_on(session, walked(steps, start));
        g_assert_true(cursor.span->is_partial);
        for (int i = 0; i < distance; i++)
            cursor_advance(&cursor, FORWARDS, NULL);
        assert_cursor_on(&cursor, walked(steps, start + (size_t)distance));
        for (int i = 0; i < distance; i++)
            cursor_advance(&cursor, BACKWARDS, NULL);
        assert_cursor_on(&cursor, walked(steps, start));
    }
}

static void test_stack_completes_in_place(void)
{
    g_autoptr(Session) whole = open_recorded(CHOPPED_WORKERS);
    g_autoptr(Session) session = open_recorded(CHOPPED_WORKERS);
    uint32_t thread = thread_named(session, "worker-1");
    g_autoptr(GArray) steps = walk_steps(whole, thread);
    const WalkedStep *middle = walked(steps, steps->len / 2);
    g_auto(Cursor) cursor = cursor_on(session, middle);
    g_assert_false(cursor_complete(&cursor));
    g_assert_cmpuint(cursor_read(&cursor).depth, <, middle->depth);
    g_array_unref(walk_steps(session, thread));
    g_assert_true(cursor_complete(&cursor));
    assert_cursor_on(&cursor, middle);
    g_assert_cmpuint(cursor_read(&cursor).depth, ==, middle->depth);
}

static void test_goes_to_time(void)
{
    g_autoptr(Session) session = open_recorded(CHOPPED_WORKERS);
    uint32_t thread = thread_named(session, "worker-3");
    g_auto(Cursor) cursor = {.session = session};
    g_assert_true(cursor_go_to_time(&cursor, thread, END_OF_TIME, NULL));
    g_assert_false(cursor_advance(&cursor, FORWARDS, NULL));
    uint64_t end = cursor_read(&cursor).time;
    g_assert_true(cursor_go_to_time(&cursor, thread, 1, NULL));
    g_assert_false(cursor_advance(&cursor, BACKWARDS, NULL));
    uint64_t start = cursor_read(&cursor).time;
    for (uint64_t time = start + 1; time <= end; time += (end - start) / 37) {
        g_assert_true(cursor_go_to_time(&cursor, thread, time, NULL));
        g_assert_cmpuint(cursor_read(&cursor).time, >=, time);
        g_assert_true(cursor_advance(&cursor, BACKWARDS, NULL));
        g_assert_cmpuint(cursor_read(&cursor).time, <, time);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cursor/agrees-with-walk", test_agrees_with_walk);
    g_test_add_func("/cursor/agrees-with-walk-over-gaps", test_agrees_with_walk_over_gaps);
    g_test_add_func("/cursor/random-steps-return", test_random_steps_return);
    g_test_add_func("/cursor/stack-completes-in-place", test_stack_completes_in_place);
    g_test_add_func("/cursor/goes-to-time", test_goes_to_time);
    return g_test_run();
}
