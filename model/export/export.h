// An export: what to write, in which format, and what a format's writer must do.
#pragma once

#include "model/calls/call_limits.h"
#include "model/contexts/weight.h"
#include "model/session/session.h"
#include "model/work/progress.h"

#include <stdio.h>
#include <sys/stat.h>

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
    bool merge_cold;
    WeightUnit unit; // --measure
    CallLimits limits;
} ExportOptions;

// Further traces, which the export adds to the job's own. Start with all zeros for none.
typedef struct {
    size_t count;
    // Opens one as the job's own was opened, with the same selection. The caller frees whatever is set.
    bool (*open)(const void *data, size_t index, Session **session, Selection **selection, GError **error);
    const void *data;
} MoreTraces;

// The file that an export replaces or writes to.
typedef struct {
    const char *name; // NULL if there is no such file yet
    struct stat status;
} ExportDestination;

typedef struct {
    Session *session;
    const Selection *selection;
    ExportOptions options;
    Progress *progress; // or NULL
    Notes *notes;       // receives what was lost or dropped; not NULL
    MoreTraces more;
    ExportDestination destination; // set by export_to_file() and export_to_stream()
} ExportJob;

struct ExportFormat {
    const char *name, *description;
    const char *file_name;    // the usual one, as in "profile.folded"
    unsigned layouts;         // a bit, 1 << layout, for each that --layout may name
    bool is_compiler_profile; // it describes one binary, the --target
    bool can_merge_cold;
    bool takes_one_trace;
    bool is_binary;     // not for a terminal
    bool takes_measure; // it can be weighed by time
    bool lists_calls;   // it takes --depth and --min-duration

    // A writer that would write nothing fails with export_fail_empty(), before its first byte. The caller
    // checks the stream for errors.
    bool (*write)(const ExportJob *job, FILE *out, GError **error);
};

// Fails with a usage error if frames are hidden from a compiler profile, which must describe the code as it
// is.
bool export_check_hiding(const ExportFormat *format, bool hides_frames, GError **error);

// Tail calls only matter to the formats that have calling contexts.
static inline bool export_infers_tail_calls(const ExportFormat *format)
{
    return format->layouts & 1U << LAYOUT_CONTEXT;
}

// Fails if the job's destination is the trace of its session, or one of its binaries.
bool export_check_destination(const ExportJob *job, GError **error);

// For writers: calls `visit` for the job's own trace and then for each further one, until it fails. `part` is
// first `job` itself, and then a copy with the further trace's session and selection. A further trace is open
// only during its call, so that memory does not grow with the number of traces.
bool export_each_trace(const ExportJob *job, bool (*visit)(void *data, const ExportJob *part, GError **error),
                       void *data, GError **error);

// For writers: fails unless a part is weighed in the unit of the job's own trace.
bool export_check_unit(const ExportJob *job, WeightUnit job_unit, const ExportJob *part, WeightUnit part_unit,
                       GError **error);

// For writers: warns that one of several traces adds nothing. A sole trace gets an error instead.
void export_note_empty_trace(const ExportJob *part);

// For writers: sets an error that says why the selection contains nothing, and returns false.
bool export_fail_empty(const ExportJob *job, GError **error);
