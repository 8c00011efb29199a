#include "ui/views/export/work.h"

#include "model/export/output_file.h"

#include <errno.h>

#define PREVIEW_BYTES (1 << 20)

ExportWork *export_work_new(const ExportJob *job, const char *path)
{
    ExportWork *work = g_new(ExportWork, 1);
    *work = (ExportWork){.job = *job,
                         .target = g_strdup(job->options.target),
                         .path = g_strdup(path),
                         .start = g_string_new(NULL)};
    work->job.options.target = work->target;
    work->job.notes = notes_new();
    return work;
}

void export_work_free(void *data)
{
    ExportWork *work = data;
    notes_free(work->job.notes);
    g_string_free(work->start, true);
    g_free(work->target);
    g_free(work->path);
    g_free(work);
}

// A preview's stream keeps the first bytes, and then cancels the export.
static ssize_t keep_start(void *data, const char *bytes, size_t size)
{
    ExportWork *work = data;
    size_t kept = MIN(size, PREVIEW_BYTES - work->start->len);
    g_string_append_len(work->start, bytes, (gssize)kept);
    if (kept < size) {
        work->is_cut = true;
        progress_cancel(work->job.progress);
    }
    return (ssize_t)size;
}

static bool preview(ExportWork *work, GError **error)
{
    FILE *out = fopencookie(work, "w", (cookie_io_functions_t){.write = keep_start});
    if (!out)
        return error_fail(error, "cannot preview the export: %s", g_strerror(errno));

    bool is_written = export_to_stream(&work->job, out, "the preview", error);
    fclose(out);
    if (work->is_cut)
        g_clear_error(error);
    return is_written || work->is_cut;
}

bool export_work_run(JobWork *job, Progress *progress, GError **error)
{
    ExportWork *work = job->request;
    work->job.selection = job->selection;
    work->job.progress = progress;
    if (work->path)
        return export_to_file(&work->job, work->path, error);
    return preview(work, error);
}
