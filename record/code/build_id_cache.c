// As perf lays it out, ~/.debug/PATH/ID/elf is the copy, and ~/.debug/.build-id/ab/cdef... links to its
// folder.
#include "record/code/build_id_cache.h"

#include "record/base/failure.h"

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
    GThreadPool *copier; // of one thread
    GError *error;       // the copier's
};

typedef struct {
    char *folder; // PATH/ID, from the root
    char *link;
    const char *member;
    int source; // a descriptor, or -1 for `bytes`
    GBytes *bytes;
} Copy;

static bool write_content(const Copy *copy, int target)
{
    if (copy->bytes) {
        size_t size;
        const void *bytes = g_bytes_get_data(copy->bytes, &size);
        return write(target, bytes, size) == (ssize_t)size;
    }

    off_t offset = 0;
    ssize_t sent;
    while ((sent = sendfile(target, copy->source, &offset, COPY_STEP)) > 0)
        continue;
    return sent == 0;
}

// Another recorder may be saving the same file, so it appears whole or not at all. Returns 0 or an errno.
static int write_member(const Copy *copy, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, copy->member, NULL);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int target = g_mkdir_with_parents(folder, FOLDER_MODE) == 0 ? mkostemp(draft, O_CLOEXEC) : -1;
    if (target < 0)
        return errno;

    errno = ENOSPC; // what a short write means
    int number = write_content(copy, target) && rename(draft, path) == 0 ? 0 : errno;
    close(target);
    if (number != 0)
        unlink(draft);
    return number;
}

static int write_link(const Copy *copy)
{
    g_autofree char *parent = g_path_get_dirname(copy->link);
    g_autofree char *target = g_build_filename("../..", copy->folder, NULL);
    unlink(copy->link); // it leads to no copy
    if (g_mkdir_with_parents(parent, FOLDER_MODE) != 0 ||
        (symlink(target, copy->link) != 0 && errno != EEXIST))
        return errno;
    return 0;
}

static void make_copy(void *item, void *data)
{
    Copy *copy = item;
    BuildIdCache *cache = data;
    g_autofree char *folder = g_build_filename(cache->root, copy->folder, NULL);
    int number = write_member(copy, folder);
    if (number == 0)
        number = write_link(copy);
    if (number != 0 && !cache->error)
        record_fail(&cache->error, FAILURE_OWN, "cannot write %s: %s", cache->root, g_strerror(number));

    if (copy->bytes)
        g_bytes_unref(copy->bytes);
    else
        close(copy->source);
    g_free(copy->folder);
    g_free(copy->link);
    g_free(copy);
}

BuildIdCache *build_id_cache_new(void)
{
    BuildIdCache *cache = g_new0(BuildIdCache, 1);
    cache->root = g_build_filename(g_get_home_dir(), ".debug", NULL);
    cache->copier = g_thread_pool_new(make_copy, cache, 1, false, NULL);
    return cache;
}

bool build_id_cache_close(BuildIdCache *cache, GError **error)
{
    g_thread_pool_free(cache->copier, false, true);
    bool is_whole = !cache->error;
    if (cache->error)
        g_propagate_error(error, cache->error);
    g_free(cache->root);
    g_free(cache);
    return is_whole;
}

static char *member_path(const BuildIdCache *cache, const char *id, const char *member)
{
    return g_strdup_printf("%s/.build-id/%.2s/%s/%s", cache->root, id, id + 2, member);
}

// NULL if the cache has the file. The caller adds the content.
static Copy *plan_copy(const BuildIdCache *cache, const char *path, const char *id, const char *member)
{
    g_autofree char *saved = member_path(cache, id, member);
    if (g_file_test(saved, G_FILE_TEST_EXISTS))
        return NULL;

    Copy *copy = g_new(Copy, 1);
    *copy = (Copy){
        .folder = g_build_filename(path, id, NULL),
        .link = g_path_get_dirname(saved),
        .member = member,
        .source = -1,
    };
    return copy;
}

char *build_id_cache_add(BuildIdCache *cache, const char *path, const char *id, int descriptor)
{
    Copy *copy = plan_copy(cache, path, id, "elf");
    if (copy) {
        copy->source = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        g_thread_pool_push(cache->copier, copy, NULL);
    }
    return member_path(cache, id, "elf");
}

void build_id_cache_add_vdso(BuildIdCache *cache, const char *id, const void *image, size_t size)
{
    Copy *copy = plan_copy(cache, "[vdso]", id, "vdso");
    if (copy) {
        copy->bytes = g_bytes_new(image, size);
        g_thread_pool_push(cache->copier, copy, NULL);
    }
}
