// Opens the trace that a command line names, and runs the command on the selected part.
#pragma once

#include "ui/cli/arguments.h"
#include "ui/cli/table.h"

// Prints the warnings, but leaves the error to the caller.
bool request_run(const Arguments *arguments, GError **error);

// One of the command line's traces, with the command line's selection in it. Start with all zeros.
typedef struct {
    Session *session;
    Selection *selection;
} OpenTrace;

// Opens one of the traces after the first, which the request has open. Adds the recording's notes to `notes`.
bool request_open_trace(const Request *request, guint index, OpenTrace *trace, Notes *notes, GError **error);
void open_trace_clear(OpenTrace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OpenTrace, open_trace_clear)

// Finishes a command's table, and warns if the selection left it empty.
bool request_finish_table(const Request *request, Table *table, GError **error);
