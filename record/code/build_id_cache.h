// Fills perf's build-id cache, ~/.debug, where perf and ptview find a binary after it has been rebuilt.
// It holds copies: a hard link would change with a file that is overwritten in place. Of two files with one
// id, such as a program before and after strip, it keeps the one that names more.
#pragma once

#include "record/base/observer.h"
#include "record/log/file_stamp.h"

typedef struct BuildIdCache BuildIdCache;

// The observer is warned of the first copy that cannot be written, and of each that a change spoils in the
// background.
BuildIdCache *build_id_cache_new(Observer *observer);
// Waits for the copies.
void build_id_cache_free(BuildIdCache *cache);

typedef struct {
    const char *path;
    const char *id; // in hexadecimal
    int descriptor;
    FileStamp stamp; // a copy is kept only if the file fits this to the end
} OriginalFile;

// Copies the file, unless the cache has it. Returns where the copy is, which the caller frees, or NULL if
// there is none.
char *build_id_cache_add(BuildIdCache *cache, const OriginalFile *file);
// The same in the background, with a descriptor of its own.
void build_id_cache_add_later(BuildIdCache *cache, const OriginalFile *file);
void build_id_cache_add_vdso(BuildIdCache *cache, const char *id, const void *image, size_t size);
