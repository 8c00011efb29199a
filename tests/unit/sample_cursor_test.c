#include "model/cursor/sample_cursor.h"
#include "model/open/open.h"
#include "model/samples/sample_selection.h"
#include "model/stacks/frames.h"
#include "tests/support/recorded.h"

#include <string.h>

typedef struct {
    Session *session;
    Selection *selection;
    SampleCursor *cursor; // on the first sample of the thread that has most
} Fixture;

static void set_up(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    Session *session = recorded_open("hybrid", 1);
    uint32_t busiest = 0;
    for (uint32_t i = 0; i < session->schedule->threads->len; i++)
        if (schedule_thread(session->schedule, i)->samples >
            schedule_thread(session->schedule, busiest)->samples)
            busiest = i;

    *fixture = (Fixture){.session = session, .selection = selection_new()};
    fixture->cursor = sample_cursor_new(session, fixture->selection, GRANULARITY_INSTRUCTION);
    g_assert_true(
        sample_cursor_go_to_time(fixture->cursor, busiest, sample_ref_at(session, 0)->event, NO_TIME));
    g_assert_cmpuint(fixture->cursor->samples->len, ==, schedule_thread(session->schedule, busiest)->samples);
    g_assert_cmpuint(fixture->cursor->samples->len, >=, 10);
}

static void tear_down(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    sample_cursor_free(fixture->cursor);
    selection_free(fixture->selection);
    session_free(fixture->session);
}

static void test_rows_lead_from_sample_to_sample(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    SampleCursor *cursor = fixture->cursor;
    g_assert_false(sample_cursor_step_sample(cursor, BACKWARDS));

    // A long step stops at the sample's edge, and only the next one crosses it.
    sample_cursor_step_rows(cursor, -G_MAXINT16);
    g_assert_cmpuint(cursor->step, ==, 0);
    sample_cursor_step_rows(cursor, G_MAXINT16);
    g_assert_cmpuint(cursor->sample, ==, sample_cursor_listed(cursor, 0));
    g_assert_null(sample_cursor_step_at(cursor, cursor->step)->range);

    sample_cursor_step_rows(cursor, 1);
    g_assert_cmpuint(cursor->sample, ==, sample_cursor_listed(cursor, 1));
    g_assert_cmpuint(cursor->step, ==, 0);
    sample_cursor_step_rows(cursor, -1);
    g_assert_cmpuint(cursor->sample, ==, sample_cursor_listed(cursor, 0));
    g_assert_cmpuint(cursor->step, ==, cursor->steps->len - 1);

    g_assert_true(sample_cursor_go_to_end(cursor, FORWARDS));
    g_assert_cmpuint(sample_cursor_rank(cursor, cursor->sample), ==, cursor->samples->len - 1);
    g_assert_false(sample_cursor_step_sample(cursor, FORWARDS));
}

static void test_call_rows_are_ranges(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    SampleCursor *cursor = fixture->cursor;
    g_assert_cmpint(sample_cursor_row_count(cursor), ==, cursor->steps->len);

    unsigned version = cursor->rows_version;
    sample_cursor_configure(cursor, fixture->selection, GRANULARITY_CALL);
    g_assert_cmpuint(cursor->rows_version, !=, version);
    g_assert_cmpint(sample_cursor_row_count(cursor), <, cursor->steps->len);
    for (int row = 0; row < sample_cursor_row_count(cursor); row++)
        g_assert_true(sample_cursor_step_at(cursor, sample_cursor_row_start(cursor, row))->range ==
                      sample_cursor_step_at(cursor, sample_cursor_row_start(cursor, row + 1) - 1)->range);
}

static void test_rising_stops_at_the_nearest_shallow_row(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    SampleCursor *cursor = fixture->cursor;
    unsigned risen = 0;
    do {
        size_t origin = cursor->step;
        int64_t depth = (int64_t)sample_cursor_step_at(cursor, origin)->step.depth - 1;
        bool has_risen = sample_cursor_rise_to(cursor, depth, BACKWARDS);
        risen += has_risen;

        g_assert_true(has_risen ? sample_cursor_step_at(cursor, cursor->step)->step.depth <= depth
                                : cursor->step == origin);
        for (size_t i = has_risen ? cursor->step + 1 : 0; i < origin; i++)
            g_assert_cmpint(sample_cursor_step_at(cursor, i)->step.depth, >, depth);
    } while (sample_cursor_step_sample(cursor, FORWARDS));
    g_assert_cmpuint(risen, >, 0);
}

static bool is_same_name(const char *name, const char *text)
{
    return strcmp(name, text) == 0;
}

static void test_search(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    SampleCursor *cursor = fixture->cursor;
    const Image *image = fixture->session->image;
    sample_cursor_go_to_end(cursor, FORWARDS);
    const char *name = image_function_name(image, cursor->flow->place);
    sample_cursor_go_to_end(cursor, BACKWARDS);
    size_t first = cursor->sample, step = cursor->step;

    g_autoptr(Query) absent = query_new(image, "no_such_function", is_same_name, NULL);
    g_assert_false(sample_cursor_search(cursor, absent, FORWARDS, NULL));
    g_assert_cmpuint(cursor->sample, ==, first);
    g_assert_cmpuint(cursor->step, ==, step);

    g_autoptr(Query) present = query_new(image, name, is_same_name, NULL);
    g_assert_false(sample_cursor_search(cursor, present, FORWARDS, &(Progress){.cancelled = true}));
    g_assert_true(sample_cursor_search(cursor, present, FORWARDS, NULL));

    bool is_partial, has_name = false;
    g_autoptr(GArray) stack = sample_cursor_stack(cursor, &is_partial);
    for (guint i = 0; i < stack->len; i++)
        has_name |= is_same_name(g_array_index(stack, Frame, i).name, name);
    g_assert_true(has_name);
}

static void test_selection_narrows_the_list(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    SampleCursor *cursor = fixture->cursor;
    size_t outside = cursor->sample, last = sample_cursor_listed(cursor, cursor->samples->len - 1);
    fixture->selection->from_time = sample_ref_at(fixture->session, last)->time;
    sample_cursor_configure(cursor, fixture->selection, GRANULARITY_INSTRUCTION);
    g_assert_cmpuint(cursor->sample, ==, outside);

    g_assert_true(sample_cursor_step_sample(cursor, FORWARDS));
    g_assert_cmpuint(cursor->flow->ref->time, ==, fixture->selection->from_time);
    g_assert_false(sample_cursor_step_sample(cursor, BACKWARDS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/sample-cursor/rows", Fixture, NULL, set_up, test_rows_lead_from_sample_to_sample, tear_down);
    g_test_add("/sample-cursor/call-rows", Fixture, NULL, set_up, test_call_rows_are_ranges, tear_down);
    g_test_add("/sample-cursor/rising", Fixture, NULL, set_up, test_rising_stops_at_the_nearest_shallow_row,
               tear_down);
    g_test_add("/sample-cursor/search", Fixture, NULL, set_up, test_search, tear_down);
    g_test_add("/sample-cursor/selection", Fixture, NULL, set_up, test_selection_narrows_the_list, tear_down);
    return g_test_run();
}
