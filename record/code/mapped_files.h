// The files that traced processes map as code. Each is looked at once: for its build id, for the trigger
// function, and to keep a copy.
#pragma once

#include "record/file/sideband.h"

typedef struct {
    char *path; // ends in " (deleted)" if the file was gone before the recorder could open it
    ElfId build_id;
    char *copy;       // of a file without a build id, by which nobody could find the copy; else NULL
    GArray *triggers; // uint64_t: the file offsets of the trigger function. NULL if there is none to look for
} MappedFile;

typedef struct MappedFiles MappedFiles;

// `trigger` may be NULL. This saves the vdso, in the file and in the cache.
MappedFiles *mapped_files_new(PerfFile *file, const char *trigger);
// Waits for the copies, and frees all. False if one could not be made.
bool mapped_files_close(MappedFiles *files, GError **error);

// The result lasts as long as `files`. The device and inode are those of the file that was mapped.
const MappedFile *mapped_files_add(MappedFiles *files, const char *path, uint64_t device, uint64_t inode);

// For features_finish_file().
GByteArray *mapped_files_build_ids(const MappedFiles *files);
