// Asks the debuginfod servers in DEBUGINFOD_URLS for binaries, debug files and source, by build id.
// libdebuginfod keeps what it gets in the cache that gdb and perf use too. Any thread may call these
// functions. They wait for the server, so the thread that draws the screen must not ask for a file.
#pragma once

#include "decode/input/recording.h"

// Each gives the path of the file in the cache, which the caller frees. NULL if no server is set or `id` is
// empty; and NULL with an error of the form "debuginfod: cause" if the servers did not supply the file.
// `name` is the binary's, for people.
char *download_binary(const BuildId *id, const char *name, GError **error);
char *download_debug_file(const BuildId *id, const char *name, GError **error);
char *download_source(const BuildId *id, const char *path);

typedef struct {
    const char *activity; // as in "downloading debug info of libc.so.6"; NULL when no server is being asked
    uint64_t done, total; // bytes; the total is 0 until the server has told it
} DownloadStatus;

// Of the download that began first, among those that still run.
DownloadStatus download_status(void);

// Stops the downloads that are running, if there are any, and then begins no more for the rest of the
// process.
void download_cancel(void);

// The same whether or not any is running, for when the process is about to end.
void download_stop(void);

// Adds the downloads that failed for another reason than that the servers lack the file.
void download_add_notes(Notes *notes);
