// Writes a selection in one of the export formats.
#pragma once

#include "model/open/open.h"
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
} ExportOptions;

typedef struct {
    Session *session;
    const Selection *selection;
    ExportOptions options;
    Progress *progress; // or NULL
    Notes *notes;       // gets what was lost or dropped; not NULL
} ExportJob;

struct ExportFormat {
    const char *name, *description;
    const char *file_name;    // the usual one, as in "profile.folded"
    unsigned layouts;         // a bit, 1 << layout, for each that --layout may name
    bool is_compiler_profile; // it takes --target and --no-infer-tail-calls
    bool is_binary;           // not for a terminal

    // Where it would write nothing, it fails with export_fail_empty() before it writes a byte. The caller
    // checks the stream for errors.
    bool (*write)(const ExportJob *job, FILE *out, GError **error);
};

const ExportFormat *export_formats(size_t *count);
// Fails, also for NULL, with a usage error that lists the formats.
const ExportFormat *export_find_format(const char *name, GError **error);

// "context", "nested" or "flat"; NULL for LAYOUT_DEFAULT.
const char *export_layout_name(ExportLayout layout);
// Fails with a usage error unless the format has the layout.
bool export_find_layout(const ExportFormat *format, const char *name, ExportLayout *layout, GError **error);

// A regular file is replaced in one step, and is left as it was on failure. A symbolic link is followed; a
// device or FIFO is written to. Refuses to write over the trace or a binary.
bool export_to_file(const ExportJob *job, const char *path, GError **error);
// `name` is the stream's, for messages. Refuses a stream that leads to the trace or a binary.
bool export_to_stream(const ExportJob *job, FILE *out, const char *name, GError **error);

// Removes the half-written file of the export in progress, from a signal handler that ends the process.
void export_discard_draft(void);

// For writers: sets an error that says why the selection holds nothing, and returns false.
bool export_fail_empty(const ExportJob *job, GError **error);

// The shell command that writes the same file. `opened_with` is what the session was opened with. The caller
// frees the text.
char *export_command_line(const ExportJob *job, const SessionOptions *opened_with, const char *path);
