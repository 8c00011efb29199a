// The files that traced processes map as code. Each version of one is read for its build id and the trigger
// function, and copied, while the thread that has mapped it waits.
#pragma once

#include "record/base/observer.h"
#include "record/file/sideband.h"
#include "record/log/file_stamp.h"

typedef struct {
    char *path; // ends in " (not saved)" if it could not be had, so that no reader takes another version
    ElfId build_id;
    char *copy;       // in the build-id cache; NULL if there is none yet
    GArray *triggers; // uint64_t: the file offsets of the trigger function. NULL if there is none to look for
    bool is_settled;  // any later version will have another stamp, so this one need not be read again
} MappedFile;

// What a thread says of a file that it has mapped.
typedef struct {
    const char *path;
    FileStamp stamp;
    int32_t tid, descriptor; // by which the thread has it open
} FileReport;

typedef struct MappedFiles MappedFiles;

// `trigger` may be NULL. This saves the vdso, in the file and in the cache. The observer is warned of files
// that cannot be had or copied.
MappedFiles *mapped_files_new(PerfFile *file, const char *trigger, Observer *observer);
// Waits for the copies.
void mapped_files_free(MappedFiles *files);

// The result lasts as long as `files`.
const MappedFile *mapped_files_add(MappedFiles *files, const FileReport *report);

// For features_finish_file(). The caller frees the table.
GByteArray *mapped_files_build_ids(const MappedFiles *files);
