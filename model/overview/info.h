// What a trace contains and what is missing, for `info` and the Info view. Texts are for people, not escaped.
#pragma once

#include "model/pt/flow_stats.h"

typedef struct {
    const char *label; // as in "Recorded on"
    char *text;
} InfoFact;

typedef struct {
    GArray *facts;       // InfoFact: the file, the machine, the events, the trace's settings
    GPtrArray *binaries; // const BinaryInfo *: executables first, kernel modules last
    uint64_t samples, branch_entries, psb_blocks; // as stored
    Notes *notes;                                 // on the recording and on finding its code
} Info;

// Looks for every binary and scans the whole trace for PSBs, so call it on a worker. Decodes no flow.
// The session must outlive the result. NULL if cancelled.
Info *info_collect(Session *session, Progress *progress, GError **error);
void info_free(Info *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Info, info_free)

typedef struct {
    const char *label; // as in "build id"; consecutive details may have the same
    const char *text;  // lives as long as the session
} BinaryDetail;

// What there is to tell of a binary beside its path and status (BinaryDetail): its build id, where it was
// found or looked for, and the remedy.
GArray *info_binary_details(const BinaryInfo *binary);

bool info_is_module(const BinaryInfo *binary);

// As in "PT, 3 CPUs, 8 threads, 1.94 ms", with `separator` between the parts. Quick. The caller frees it.
char *info_headline(const Session *session, const char *separator);
