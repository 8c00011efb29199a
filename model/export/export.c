#include "model/export/export.h"

#include "model/contexts/name_hint.h"
#include "model/open/open.h"
#include "model/open/selection_text.h"

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const Session *session, const struct stat *file)
{
    const Recording *recording = session->recording;
    if (!recording->folder && is_same_file("/dev/stdin", file))
        return true;
    for (guint i = 0; i < recording->files->len; i++)
        if (is_same_file(recording->files->pdata[i], file))
            return true;
    for (size_t id = 0; id < image_binary_count(session->image); id++)
        if (is_same_file(binary_info(image_binary(session->image, (BinaryId)id))->found_at, file))
            return true;
    return false;
}

bool export_check_destination(const ExportJob *job, GError **error)
{
    const ExportDestination *file = &job->destination;
    if (file->name && S_ISREG(file->status.st_mode) && is_input(job->session, &file->status))
        return error_fail(error, "%s is one of this trace's inputs; export to another file", file->name);
    return true;
}

bool export_each_trace(const ExportJob *job, bool (*visit)(void *data, const ExportJob *part, GError **error),
                       void *data, GError **error)
{
    if (!visit(data, job, error))
        return false;

    for (size_t i = 0; i < job->more.count; i++) {
        g_autoptr(Session) session = NULL;
        g_autoptr(Selection) selection = NULL;
        if (!job->more.open(job->more.data, i, &session, &selection, error))
            return false;

        ExportJob part = *job;
        part.session = session;
        part.selection = selection;
        bool visited = export_check_destination(&part, error) && visit(data, &part, error);
        image_add_notes(session->image, job->notes);
        if (!visited)
            return false;
    }
    return true;
}

bool export_check_unit(const ExportJob *job, WeightUnit job_unit, const ExportJob *part, WeightUnit part_unit,
                       GError **error)
{
    if (job_unit != part_unit)
        return error_fail(error, "%s counts %s and %s counts %s, which cannot be added; export them apart",
                          job->session->recording->path, weight_unit_name(job_unit),
                          part->session->recording->path, weight_unit_name(part_unit));
    return true;
}

void export_note_empty_trace(const ExportJob *part)
{
    if (part->more.count > 0)
        notes_remark(part->notes, "%s adds nothing to the export", part->session->recording->path);
}

bool export_fail_empty(const ExportJob *job, GError **error)
{
    const char *path = job->session->recording->path;
    g_autofree char *selected = selection_describe(job->selection, job->session, ", ");
    g_autofree char *hint = name_hint_for_contexts(job->session, job->selection, job->progress);

    if (job->options.unit == WEIGHT_OFF_CPU && !*hint)
        return error_fail(error, "nothing to export: nothing that is selected in %s was off the CPU", path);
    if (*selected)
        return error_fail(error, "nothing to export: no known code in %s matches the selection (%s)%s", path,
                          selected, hint);
    return error_fail(
        error, "nothing to export: no code in %s could be followed; ptview info shows what is missing", path);
}

bool export_check_hiding(const ExportFormat *format, bool hides_frames, GError **error)
{
    if (hides_frames && format->is_compiler_profile)
        return error_usage(error, "--format %s takes no --hide, since a compiler needs every frame",
                           format->name);
    return true;
}
