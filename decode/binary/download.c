#include "decode/binary/download.h"

#include "decode/elf/build_id.h"
#include "decode/intern.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

// libdebuginfod brings curl and some thirty more libraries. Loading those at every start would take longer
// than opening a trace, so it is loaded at the first download.
typedef struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_user_data) *set_user_data;
    __typeof__(debuginfod_get_user_data) *get_user_data;
    __typeof__(debuginfod_get_url) *get_url;
    __typeof__(debuginfod_find_executable) *find_executable;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_source) *find_source;
} Library;

typedef enum {
    WANT_BINARY,
    WANT_DEBUG_FILE,
    WANT_SOURCE,
} Wanted;

static Library library;

// There is one network and one screen, so this state is the process's. The lock guards all of it.
static GMutex lock;
static GQueue running;  // DownloadStatus *, oldest first
static Notes *failures; // NULL until there is one
static bool is_cancelled;

static void note_failure(const char *cause)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!failures)
        failures = notes_new();
    notes_count(failures, 1, "files that debuginfod did not supply (%s)", cause);
}

// Gives the library's handle, or NULL.
static void *load_library(void *unused G_GNUC_UNUSED)
{
    void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return NULL;

#define LOAD(function)                                                                                       \
    (library.function = (__typeof__(library.function))dlsym(handle, "debuginfod_" #function))
    bool is_whole = LOAD(begin) && LOAD(end) && LOAD(set_progressfn) && LOAD(set_user_data) &&
                    LOAD(get_user_data) && LOAD(get_url) && LOAD(find_executable) && LOAD(find_debuginfo) &&
                    LOAD(find_source);
#undef LOAD
    return is_whole ? handle : NULL;
}

// libdebuginfod calls this about once a second at least, and stops if it returns true.
static int report_progress(debuginfod_client *client, long done, long total)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    DownloadStatus *status = library.get_user_data(client);
    if (library.get_url(client)) { // until a server answers, the numbers only count attempts
        status->done = (uint64_t)MAX(done, 0);
        status->total = (uint64_t)MAX(total, 0);
    }
    return is_cancelled;
}

// Gives a file descriptor, or a negative errno.
static int ask_servers(Wanted wanted, const BuildId *id, const char *source, DownloadStatus *status,
                       char **path)
{
    debuginfod_client *client = library.begin();
    if (!client)
        return -ENOMEM;
    library.set_user_data(client, status);
    library.set_progressfn(client, report_progress);

    int result;
    if (wanted == WANT_BINARY)
        result = library.find_executable(client, id->bytes, id->size, path);
    else if (wanted == WANT_DEBUG_FILE)
        result = library.find_debuginfo(client, id->bytes, id->size, path);
    else
        result = library.find_source(client, id->bytes, id->size, source, path);
    library.end(client);
    return result;
}

// Adds the download to those that run, or takes it off. False once downloads are cancelled.
static bool set_running(DownloadStatus *status, bool is_running)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (is_running)
        g_queue_push_tail(&running, status);
    else
        g_queue_remove(&running, status);
    return !is_cancelled;
}

static char *download(Wanted wanted, const BuildId *id, const char *name, GError **error)
{
    static const char *const what[] = {
        [WANT_BINARY] = "", [WANT_DEBUG_FILE] = "debug info of ", [WANT_SOURCE] = ""};
    static GOnce once = G_ONCE_INIT;
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")] || !id->size)
        return NULL;
    if (!g_once(&once, load_library, NULL)) {
        note_failure(DEBUGINFOD_SONAME " is not installed");
        return NULL;
    }

    g_autofree char *base_name = g_path_get_basename(name);
    g_autofree char *activity = g_strconcat("downloading ", what[wanted], base_name, NULL);
    DownloadStatus status = {.activity = intern(activity)};
    g_autofree char *path = NULL;
    int result = set_running(&status, true) ? ask_servers(wanted, id, name, &status, &path) : -ECANCELED;
    bool was_cancelled = !set_running(&status, false);
    if (result >= 0) {
        close(result);
        return g_steal_pointer(&path);
    }

    const char *cause = was_cancelled ? "downloads were cancelled" : g_strerror(-result);
    if (result == -ENOENT && !was_cancelled)
        cause = "no server has it";
    else
        note_failure(cause);
    error_fail(error, "debuginfod: %s", cause);
    return NULL;
}

// perf pads an id to 20 bytes in older files. The linkers' shorter ids have 8 or 16.
static BuildId without_padding(const BuildId *id)
{
    for (uint8_t size = 8; size <= 16; size += 8) {
        BuildId shorter = *id;
        shorter.size = size;
        if (build_id_matches(id, &shorter))
            return shorter;
    }
    return *id;
}

char *download_binary(const BuildId *id, const char *name, GError **error)
{
    BuildId exact = without_padding(id);
    return download(WANT_BINARY, &exact, name, error);
}

char *download_debug_file(const BuildId *id, const char *name, GError **error)
{
    BuildId exact = without_padding(id);
    return download(WANT_DEBUG_FILE, &exact, name, error);
}

char *download_source(const BuildId *id, const char *path)
{
    // Servers know source files only by their absolute paths.
    return g_path_is_absolute(path) ? download(WANT_SOURCE, id, path, NULL) : NULL;
}

DownloadStatus download_status(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const DownloadStatus *first = g_queue_peek_head(&running);
    return first ? *first : (DownloadStatus){0};
}

void download_cancel(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    is_cancelled |= !g_queue_is_empty(&running);
}

void download_stop(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    is_cancelled = true;
}

void download_add_notes(Notes *notes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (failures)
        notes_merge(notes, failures);
}
