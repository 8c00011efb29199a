#include "ui/views/flow/system_calls.h"

#include "decode/pt/cpu_timeline.h"
#include "model/calls/clock.h"
#include "model/pt/system_call_number.h"

// libc's wrappers are far shorter than this.
#define LONGEST_ROW 2000
// How far a traced kernel is followed to find the return.
#define MOST_KERNEL_RUNS 100000

static bool is_in_kernel(const Run *run)
{
    return address_is_kernel(place_address(run->place));
}

// When flow came back after the system call at the cursor; NO_TIME if that is not seen.
static uint64_t find_return_time(const Cursor *at)
{
    Place next = cursor_run(at)->place + cursor_run(at)->size;
    g_auto(Cursor) cursor = {0};
    cursor_assign(&cursor, at);

    for (int i = 0; i < MOST_KERNEL_RUNS && cursor_leave_run(&cursor, FORWARDS, NULL); i++) {
        const Run *run = cursor_run(&cursor);
        if (run->kind == RUN_GAP && run->cause != GAP_MISSING_CODE)
            break;
        if (run->kind == RUN_CODE && !is_in_kernel(run))
            return run->place == next ? run->time : NO_TIME;
    }
    return NO_TIME;
}

// Moves to the row's first run that ends in a system call within the row.
static bool find_system_call(Cursor *cursor, const Row *row)
{
    Position first = row->first.point.position;
    bool has_span = cursor->span && position_in_same_span(cursor->span->position, first);
    if (!has_span && !cursor_go_to_point(cursor, row->first.point))
        return false;
    cursor->run = span_find_step(cursor->span, first.step);
    cursor->index = cursor->offset = 0;

    do {
        FlowPoint point = cursor_read(cursor).point;
        if (flow_point_compare(point, row->last.point) > 0)
            return false;

        const Run *run = cursor_run(cursor);
        point.position.step = run->step + run->instructions - 1;
        if (run_makes_system_call(run) && flow_point_compare(point, row->last.point) <= 0)
            return true;
    } while (cursor_leave_run(cursor, FORWARDS, NULL));
    return false;
}

char *system_calls_describe(Cursor *cursor, const Row *row)
{
    bool may_have_one = row->instructions > 1 || row->first.class == INSTRUCTION_FAR_CALL;
    if (row->first.kind != RUN_CODE || row->iterations > 0 || row->instructions > LONGEST_ROW ||
        !may_have_one || !find_system_call(cursor, row))
        return NULL;

    const Run *run = cursor_run(cursor);
    unsigned number = system_call_number(cursor->session, cursor->span, run);
    GString *text = g_string_new(system_call_name(number));
    if (text->len == 0)
        g_string_append(text, system_call_label(number));

    uint64_t end = call_clock(cursor->session).timing == TIMING_NONE ? NO_TIME : find_return_time(cursor);
    if (run->time != NO_TIME && end > run->time)
        g_string_append_printf(text, ", %s", quantity_duration(end - run->time).text);
    return g_string_free(text, false);
}
