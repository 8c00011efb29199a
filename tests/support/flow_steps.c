#include "tests/support/flow_steps.h"

#include "model/open/open.h"
#include "model/pt/walk.h"

Session *open_recorded(const char *expression)
{
    g_autofree char *script =
        g_strdup_printf("from tests.support.recordings import *; print(%s.data, end='')", expression);
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    g_spawn_sync(NULL, (char *[]){"python3", "-c", script, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 &path, NULL, &status, &error);
    g_assert_no_error(error);
    g_assert_cmpint(status, ==, 0);
    Session *session = session_open(path, &(SessionOptions){0}, &error);
    g_assert_no_error(error);
    return session;
}

uint32_t thread_named(const Session *session, const char *comm)
{
    for (uint32_t i = 0; i < session->schedule->threads->len; i++)
        if (g_strcmp0(schedule_thread(session->schedule, i)->comm, comm) == 0)
            return i;
    g_error("no thread is named %s", comm);
}

static bool collect_steps(void *data, const Slice *slice)
{
    GArray *steps = data;
    const Span *span = slice->span;
    size_t span_start = steps->len;
    for (size_t i = slice->first_run; i < slice->end_run; i++) {
        const Run *run = &span->runs[i];
        WalkedStep step = {{span->position, span->execution, 0},
                           run->address,
                           span->tree->contexts[run->context].depth,
                           run->kind};
        step.point.position.step = run->step;
        for (size_t j = 0; j < run->instructions;
             step.address += run->lengths[j++], step.point.position.step++)
            g_array_append_val(steps, step);
        if (run->kind == RUN_CODE)
            continue;
        g_array_append_val(steps, step);
        for (size_t j = steps->len; j > span_start && walked(steps, j - 1)->kind != RUN_CODE; j--)
            g_array_index(steps, WalkedStep, j - 1).point.lead++;
    }
    return true;
}

GArray *walk_steps(Session *session, uint32_t thread)
{
    GArray *steps = g_array_new(false, false, sizeof(WalkedStep));
    g_autoptr(Selection) selection = selection_new();
    g_array_append_val(selection->tids, schedule_thread(session->schedule, thread)->tid);
    g_assert_true(
        walk_flow(session, selection, &(Walk){true, .visit = collect_steps, .data = steps}, NULL, NULL));
    g_assert_cmpuint(steps->len, >, 0);
    return steps;
}

Cursor cursor_on(Session *session, const WalkedStep *step)
{
    Cursor cursor = {.session = session};
    g_assert_true(cursor_go_to_point(&cursor, step->point));
    return cursor;
}

void assert_cursor_on(const Cursor *cursor, const WalkedStep *step)
{
    Step found = cursor_read(cursor);
    g_assert_cmpint(flow_point_compare(found.point, step->point), ==, 0);
    g_assert_cmphex(found.address, ==, step->address);
    g_assert_cmpint(found.kind, ==, step->kind);
}
