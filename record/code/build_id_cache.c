// As perf lays it out, ~/.debug/PATH/ID/elf is the copy, and ~/.debug/.build-id/ab/cdef... links to its
// folder.
#include "record/code/build_id_cache.h"

#include "record/code/elf_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    FOLDER_MODE = 0700, // a copy must not be open to those who may not read the original
    COPY_STEP = 1 << 30,
};

struct BuildIdCache {
    char *root;
    Observer *observer;
    GThreadPool *copier; // of one thread; takes OriginalFile
    atomic_bool has_failed;
};

typedef struct {
    const OriginalFile *file;
    const char *member;
    const void *image; // the content, if the file has no descriptor
} Copy;

typedef enum {
    COPY_KEPT, // this one, or one that is as good
    COPY_SPOILT,
    COPY_FAILED, // with errno
} CopyResult;

static char *member_path(const BuildIdCache *cache, const char *id, const char *member)
{
    return g_strdup_printf("%s/.build-id/%.2s/%s/%s", cache->root, id, id + 2, member);
}

static bool is_fuller(const OriginalFile *file, int saved)
{
    struct stat status;
    if (fstat(saved, &status) != 0 || (uint64_t)status.st_size == file->stamp.size)
        return false;

    g_autoptr(Elf) new_elf = elf_facts_open(file->descriptor);
    g_autoptr(Elf) saved_elf = elf_facts_open(saved);
    ElfDetail new_detail = elf_facts_detail(new_elf), saved_detail = elf_facts_detail(saved_elf);
    return new_detail != saved_detail ? new_detail > saved_detail
                                      : file->stamp.size > (uint64_t)status.st_size;
}

static bool is_wanted(const Copy *copy, const char *saved_path)
{
    int saved = open(saved_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (saved < 0)
        return true;
    bool is_better = copy->file->descriptor >= 0 && is_fuller(copy->file, saved);
    close(saved);
    return is_better;
}

static CopyResult write_content(const Copy *copy, int target)
{
    const OriginalFile *file = copy->file;
    errno = ENOSPC; // what a short write means
    if (file->descriptor < 0)
        return write(target, copy->image, file->stamp.size) == (ssize_t)file->stamp.size ? COPY_KEPT
                                                                                         : COPY_FAILED;

    off_t offset = 0;
    ssize_t sent;
    while ((sent = sendfile(target, file->descriptor, &offset, COPY_STEP)) > 0)
        continue;
    struct stat status;
    if (sent < 0 || fstat(file->descriptor, &status) != 0)
        return COPY_FAILED;
    return file_stamp_fits(&file->stamp, &status) ? COPY_KEPT : COPY_SPOILT;
}

// Makes the id lead to the copy's folder, unless it leads to a folder already, where perf may keep more.
static bool make_entry(const BuildIdCache *cache, const OriginalFile *file, const char *link)
{
    if (g_file_test(link, G_FILE_TEST_IS_DIR))
        return true;

    g_autofree char *folder = g_build_filename(cache->root, file->path, file->id, NULL);
    g_autofree char *target = g_build_filename("../..", file->path, file->id, NULL);
    g_autofree char *parent = g_path_get_dirname(link);
    if (g_mkdir_with_parents(folder, FOLDER_MODE) != 0 || g_mkdir_with_parents(parent, FOLDER_MODE) != 0)
        return false;
    if (!g_file_test(link, G_FILE_TEST_IS_DIR))
        unlink(link); // it leads to no copy
    return symlink(target, link) == 0 || errno == EEXIST;
}

// Another recorder may be saving a file with the same id, so the copy appears whole or not at all, and only
// if it is still the better one.
static CopyResult write_copy(const BuildIdCache *cache, const Copy *copy, const char *saved)
{
    g_autofree char *link = g_path_get_dirname(saved);
    g_autofree char *draft = g_strconcat(saved, ".XXXXXX", NULL);
    int target = make_entry(cache, copy->file, link) ? mkostemp(draft, O_CLOEXEC) : -1;
    if (target < 0)
        return COPY_FAILED;

    CopyResult result = write_content(copy, target);
    bool is_renamed = false;
    if (result == COPY_KEPT && is_wanted(copy, saved)) {
        is_renamed = rename(draft, saved) == 0;
        result = is_renamed ? COPY_KEPT : COPY_FAILED;
    }

    int number = errno;
    close(target);
    if (!is_renamed)
        unlink(draft);
    errno = number;
    return result;
}

static CopyResult keep(BuildIdCache *cache, const Copy *copy)
{
    g_autofree char *saved = member_path(cache, copy->file->id, copy->member);
    CopyResult result = is_wanted(copy, saved) ? write_copy(cache, copy, saved) : COPY_KEPT;
    if (result == COPY_FAILED && !atomic_exchange(&cache->has_failed, true))
        observer_warn(cache->observer,
                      "cannot write %s: %s; the recording needs the binaries to stay as they are",
                      cache->root, g_strerror(errno));
    return result;
}

static void keep_in_background(void *item, void *data)
{
    OriginalFile *file = item;
    BuildIdCache *cache = data;
    if (keep(cache, &(Copy){.file = file, .member = "elf"}) == COPY_SPOILT)
        observer_warn(cache->observer, "%s changed before it was copied, so its code may show as a gap",
                      file->path);

    close(file->descriptor);
    g_free((char *)file->path);
    g_free((char *)file->id);
    g_free(file);
}

BuildIdCache *build_id_cache_new(Observer *observer)
{
    BuildIdCache *cache = g_new0(BuildIdCache, 1);
    cache->root = g_build_filename(g_get_home_dir(), ".debug", NULL);
    cache->observer = observer;
    cache->copier = g_thread_pool_new(keep_in_background, cache, 1, false, NULL);
    return cache;
}

void build_id_cache_free(BuildIdCache *cache)
{
    g_thread_pool_free(cache->copier, false, true);
    g_free(cache->root);
    g_free(cache);
}

char *build_id_cache_add(BuildIdCache *cache, const OriginalFile *file)
{
    bool is_kept = keep(cache, &(Copy){.file = file, .member = "elf"}) == COPY_KEPT;
    return is_kept ? member_path(cache, file->id, "elf") : NULL;
}

void build_id_cache_add_later(BuildIdCache *cache, const OriginalFile *file)
{
    int descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) {
        g_free(build_id_cache_add(cache, file));
        return;
    }

    OriginalFile *own = g_new(OriginalFile, 1);
    *own = (OriginalFile){
        .path = g_strdup(file->path),
        .id = g_strdup(file->id),
        .descriptor = descriptor,
        .stamp = file->stamp,
    };
    g_thread_pool_push(cache->copier, own, NULL);
}

void build_id_cache_add_vdso(BuildIdCache *cache, const char *id, const void *image, size_t size)
{
    OriginalFile file = {.path = "[vdso]", .id = id, .descriptor = -1, .stamp.size = size};
    keep(cache, &(Copy){.file = &file, .member = "vdso", .image = image});
}
