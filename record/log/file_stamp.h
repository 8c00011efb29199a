// What stat says of one version of a file, by which the runtime and the recorder know that they mean the
// same.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define STAMP_SECOND INT64_C(1000000000)

typedef struct {
    uint64_t device, inode, size;
    uint64_t modified, changed; // mtime and ctime, in nanoseconds
} FileStamp;

static inline uint64_t file_stamp_time(struct timespec time)
{
    return (uint64_t)time.tv_sec * STAMP_SECOND + (uint64_t)time.tv_nsec;
}

static inline FileStamp file_stamp_of(const struct stat *file)
{
    return (FileStamp){
        .device = file->st_dev,
        .inode = file->st_ino,
        .size = (uint64_t)file->st_size,
        .modified = file_stamp_time(file->st_mtim),
        .changed = file_stamp_time(file->st_ctim),
    };
}

// Whether the file still has the stamp's bytes. Its ctime does not count, as unlink and rename change that.
static inline bool file_stamp_fits(const FileStamp *stamp, const struct stat *file)
{
    FileStamp now = file_stamp_of(file);
    return now.device == stamp->device && now.inode == stamp->inode && now.size == stamp->size &&
           now.modified == stamp->modified;
}

static inline uint64_t file_stamp_mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 32;
}

// A hash of the stamp and the path, which is never 0.
static inline uint64_t file_stamp_key(const FileStamp *stamp, const char *path)
{
    const uint64_t fields[] = {stamp->device, stamp->inode, stamp->size, stamp->modified, stamp->changed};
    uint64_t key = 0;
    for (unsigned i = 0; i < sizeof fields / sizeof *fields; i++)
        key = file_stamp_mix(key, fields[i]);
    for (; *path; path++)
        key = file_stamp_mix(key, (uint8_t)*path);
    return key | UINT64_C(1) << 63;
}
