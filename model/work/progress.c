#include "model/work/progress.h"

void progress_begin(Progress *progress, const char *stage, uint64_t total)
{
    if (!progress)
        return;

    progress->done = 0;
    progress->total = total;
    progress->stage = stage;
}

void progress_advance(Progress *progress, uint64_t amount)
{
    if (progress)
        progress->done += amount;
}

void progress_cancel(Progress *progress)
{
    if (progress)
        progress->cancelled = true;
}

bool progress_check(const Progress *progress, GError **error)
{
    if (!progress || !progress->cancelled)
        return true;

    g_set_error_literal(error, PTVIEW_ERROR, ERROR_CANCELLED, "cancelled");
    return false;
}
