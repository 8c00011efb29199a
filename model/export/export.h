// An export: what to write, in which format, and what a format's writer must do.
#pragma once

#include "model/contexts/weight.h"
#include "model/session/session.h"
#include "model/work/progress.h"

#include <stdio.h>

typedef enum {
    LAYOUT_DEFAULT, // the format chooses
    LAYOUT_CONTEXT,
    LAYOUT_NESTED,
    LAYOUT_FLAT,
    LAYOUT_COUNT,
} ExportLayout;

typedef struct ExportFormat ExportFormat;

typedef struct {
    const ExportFormat *format;
    ExportLayout layout;
    const char *target; // --target, or NULL
    bool no_infer_tail_calls;
    WeightUnit unit; // --measure
} ExportOptions;

typedef struct {
    Session *session;
    const Selection *selection;
    ExportOptions options;
    Progress *progress; // or NULL
    Notes *notes;       // receives what was lost or dropped; not NULL
} ExportJob;

struct ExportFormat {
    const char *name, *description;
    const char *file_name;    // the usual one, as in "profile.folded"
    unsigned layouts;         // a bit, 1 << layout, for each that --layout may name
    bool is_compiler_profile; // it takes --target and --no-infer-tail-calls
    bool takes_measure;       // it can be weighed by time
    bool is_binary;           // not for a terminal

    // A writer that would write nothing fails with export_fail_empty(), before its first byte. The caller
    // checks the stream for errors.
    bool (*write)(const ExportJob *job, FILE *out, GError **error);
};

// Fails with a usage error if frames are hidden from a compiler profile, which must describe the code as it
// is.
bool export_check_hiding(const ExportFormat *format, bool hides_frames, GError **error);

// For writers: sets an error that says why the selection contains nothing, and returns false.
bool export_fail_empty(const ExportJob *job, GError **error);
