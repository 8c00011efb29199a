#include "model/export/export.h"

#include "model/contexts/name_hint.h"
#include "model/open/selection_text.h"

bool export_fail_empty(const ExportJob *job, GError **error)
{
    const char *path = job->session->recording->path;
    g_autofree char *selected = selection_describe(job->selection, job->session, ", ");
    g_autofree char *hint = name_hint_for_contexts(job->session, job->selection, job->progress);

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
