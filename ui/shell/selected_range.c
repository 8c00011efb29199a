// Finds out in the background what the selected positions mean, and puts the selection into words.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "model/calls/clock.h"
#include "model/open/selection_text.h"
#include "ui/shell/label.h"

// A range's ends are given to this fraction of its length.
#define RANGE_PRECISION 10

static bool find_range(JobWork *work, Progress *progress, GError **error)
{
    work->result = g_new(SelectedRange, 1);
    return selected_range_find(work->session, work->selection, work->result, progress, error);
}

// A view reports positions that are wrong, so a failure needs no message here.
static void adopt_range(void *owner, JobWork *work, const GError *error)
{
    Shell *shell = owner;
    if (error)
        return;

    shell->range = g_steal_pointer(&work->result);
    shell_notify(shell, NOTICE_RANGE);
}

void selected_range_start(Shell *shell)
{
    static const JobType type = {.run = find_range, .finish = adopt_range, .free_result = g_free};
    g_clear_pointer(&shell->range, g_free);
    job_drop(&shell->range_job);

    if (shell->selection->has_from || shell->selection->has_to)
        job_start(shell, &shell->range_job, &type, shell, NULL);
    else
        shell_notify(shell, NOTICE_RANGE);
}

const SelectedRange *shell_selected_range(const Shell *shell)
{
    return shell->range;
}

static char *describe_range(const Session *session, const SelectedRange *range)
{
    if (!range)
        return g_strdup("part of a thread");

    if (range->is_call) {
        Measure measure = call_clock_best_measure(call_clock(session));
        return g_strdup_printf("one call of %s, %s%s",
                               image_callee_name(session->image, range->call.function),
                               measure_quantity(measure, call_measure(&range->call, measure)).text,
                               measure == MEASURE_INSTRUCTIONS ? " instructions" : "");
    }

    Label thread = label_thread(schedule_thread(session->schedule, range->thread));
    if (range->start == NO_TIME)
        return g_strdup_printf("part of %s", thread.text);
    uint64_t resolution = (range->end - range->start) / RANGE_PRECISION;
    return g_strdup_printf("part of %s, %s to %s", thread.text,
                           label_time(session, range->start, resolution).text,
                           label_time(session, range->end, resolution).text);
}

char *shell_describe_selection(const Shell *shell, const Selection *selection, const char *separator)
{
    g_autoptr(Selection) rest = selection_copy(selection);
    rest->has_from = rest->has_to = false;
    g_autofree char *others = selection_describe(rest, shell->session, separator);
    if (!selection->has_from && !selection->has_to)
        return g_steal_pointer(&others);

    g_autofree char *positions = describe_range(shell->session, shell->range);
    return g_strconcat(positions, *others ? separator : "", others, NULL);
}
