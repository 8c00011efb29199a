// The export dialog's work: a preview of the start of an export, or the export itself.
#pragma once

#include "model/export/export.h"
#include "ui/shell/job.h"

typedef struct {
    ExportJob job;
    char *target;   // the string that the job's options point to
    char *path;     // NULL for a preview
    GString *start; // a preview's bytes
    bool is_cut;    // the export is longer than `start`
} ExportWork;

// Copies the options and the path. The session and the selection come from the JobWork.
ExportWork *export_work_new(const ExportJob *job, const char *path);
void export_work_free(void *data);

// A job's `run`. The job's request is an ExportWork.
bool export_work_run(JobWork *job, Progress *progress, GError **error);
