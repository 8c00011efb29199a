#include "model/cursor/cursor_listing.h"
#include "model/open/open.h"
#include "model/pt/span_find.h"
#include "model/pt/trace.h"
#include "tests/support/flow_steps.h"

#define LEDGER(LAPS) "record(build('ledger.c'), [" #LAPS "], status=-11, psb_period=256, time_slice=10**9)"

static int reach_end(Listing *listing, Direction direction)
{
    int number = 0;
    while (listing_reach(listing, number + direction, NULL))
        number += direction;
    g_assert_true(listing_has_ended(listing, direction));
    return number;
}

// The rows hold each step once, in order. Returns how many are folds.
static size_t check_rows_cover(Listing *listing, const GArray *steps)
{
    size_t index = 0, folds = 0;
    for (int number = reach_end(listing, BACKWARDS), last = reach_end(listing, FORWARDS); number <= last;
         number++) {
        const Row *row = listing_row(listing, number);
        g_assert_cmpint(flow_point_compare(row->first.point, walked(steps, index)->point), ==, 0);
        uint64_t instructions = 0;
        for (; index < steps->len && flow_point_compare(walked(steps, index)->point, row->last.point) <= 0;
             index++)
            instructions += walked(steps, index)->kind == RUN_CODE;
        g_assert_cmpuint(row->instructions, ==, instructions);
        int found;
        g_assert_true(listing_find(listing, row->first.point, &found));
        g_assert_cmpint(found, ==, number);
        folds += row->iterations > 0;
    }
    g_assert_cmpuint(index, ==, steps->len);
    return folds;
}

static void test_rows_cover_the_flow(void)
{
    g_autoptr(Session) session = open_recorded(CHOPPED_WORKERS);
    g_autoptr(GArray) steps = walk_steps(session, thread_named(session, "worker-1"));
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    for (int round = 0; round < 4 * GRANULARITY_COUNT; round++) {
        g_auto(Cursor) cursor =
            cursor_on(session, walked(steps, (size_t)g_rand_int_range(random, 0, (int)steps->len)));
        bool folds_loops = round >= GRANULARITY_COUNT;
        g_autoptr(Listing) listing =
            listing_new(&cursor, (Granularity)(round % GRANULARITY_COUNT), folds_loops);
        int number;
        g_assert_true(listing_find(listing, cursor_read(&cursor).point, &number));
        g_assert_cmpint(number, ==, 0);
        g_assert_true((check_rows_cover(listing, steps) > 0) == folds_loops);
    }
}

// The first fold of `checksum` in this direction, without waiting for its count.
static int find_checksum_fold(const Session *session, Listing *listing, Direction direction)
{
    for (int number = direction;; number += direction) {
        listing_look_at(listing, number, NULL);
        const Row *row = listing_row(listing, number);
        g_assert_nonnull(row);
        if (row->iterations > 0 &&
            g_str_equal(image_function_name(session->image, row->first.place), "checksum"))
            return number;
    }
}

static void test_folds_and_unfolds_across_spans(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER(4096));
    g_autoptr(GArray) steps = walk_steps(session, thread_named(session, "ledger"));
    for (Direction direction = BACKWARDS; direction <= FORWARDS; direction += 2) {
        for (Granularity granularity = GRANULARITY_INSTRUCTION; granularity <= GRANULARITY_LINE;
             granularity++) {
            g_auto(Cursor) cursor =
                cursor_on(session, walked(steps, direction == FORWARDS ? 0 : steps->len - 1));
            g_autoptr(Listing) listing = listing_new(&cursor, granularity, true);
            int number = find_checksum_fold(session, listing, direction);
            Row fold = *listing_row(listing, number);
            g_assert_cmpuint(fold.iterations, ==, 4096);
            g_assert_false(position_in_same_span(fold.first.point.position, fold.last.point.position));

            check_rows_cover(listing, steps);
            int rows = reach_end(listing, direction);
            listing_unfold(listing, number);
            g_assert_cmpint(ABS(reach_end(listing, direction) - rows), ==, 4095 * fold.body_rows - 1);
            check_rows_cover(listing, steps);
        }
    }
}

static void test_long_loop_costs_little_until_reached(void)
{
    g_autoptr(Session) session = open_recorded(LEDGER(600000));
    g_auto(Cursor) cursor = {.session = session};
    cursor_enter(&cursor, span_last_of_thread(session, thread_named(session, "ledger"), NULL), BACKWARDS);
    g_autoptr(Listing) listing = listing_new(&cursor, GRANULARITY_INSTRUCTION, true);
    int number = find_checksum_fold(session, listing, BACKWARDS);
    for (int look = 0; look < 20; look++)
        listing_look_at(listing, number - 10, NULL);
    g_assert_true(listing_row(listing, number)->is_open);
    g_assert_cmpuint(trace_decoded_blocks(session), <, trace_count_blocks(session) / 4);

    g_assert_false(listing_reach(listing, number, &(Progress){.cancelled = true}));
    g_assert_true(listing_reach(listing, number, NULL));
    g_assert_cmpuint(listing_row(listing, number)->iterations, ==, 600000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cursor-listing/rows-cover-the-flow", test_rows_cover_the_flow);
    g_test_add_func("/cursor-listing/folds-and-unfolds-across-spans", test_folds_and_unfolds_across_spans);
    g_test_add_func("/cursor-listing/long-loop-costs-little-until-reached",
                    test_long_loop_costs_little_until_reached);
    return g_test_run();
}
