#include "model/export/output_file.h"

#include "model/export/pipe.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40 // as many as the kernel follows

// The draft is the temporary file that becomes the export when it is complete. Signal handlers read these.
static char draft_path[PATH_MAX];
static atomic_bool has_draft;

void export_discard_draft(void)
{
    if (has_draft)
        unlink(draft_path);
}

static bool fail_to_write(const char *name, GError **error)
{
    return error_fail(error, "cannot write %s: %s", name, g_strerror(errno));
}

// Debug files, and binaries that turned out not to match, are inputs too. No export is an ELF file, so none
// is ever replaced.
static bool check_not_elf(const char *path, GError **error)
{
    char magic[SELFMAG];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool is_elf = read(descriptor, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(descriptor);

    if (is_elf)
        return error_fail(error, "%s is a binary, and may be an input; export to another file", path);
    return true;
}

bool export_to_stream(const ExportJob *job, FILE *out, const char *name, GError **error)
{
    if (!export_check_hiding(job->options.format, job->selection->hidden->len > 0, error))
        return false;

    ExportJob aimed = *job;
    if (!aimed.destination.name && fstat(fileno(out), &aimed.destination.status) == 0)
        aimed.destination.name = name;
    if (!export_check_destination(&aimed, error) || !job->options.format->write(&aimed, out, error))
        return false;

    // A write that failed earlier fails again here and so sets errno, unless the buffer is empty.
    if (fflush(out) != 0 || ferror(out))
        return fail_to_write(name, error);
    return true;
}

// Closes the stream, and returns whether the whole export succeeded. An earlier error is kept.
static bool close_stream(FILE *out, bool written, const char *name, GError **error)
{
    if (fclose(out) != 0 && written)
        return fail_to_write(name, error);
    return written;
}

// Closes the descriptor.
static bool export_to_descriptor(const ExportJob *job, int descriptor, const char *name, GError **error)
{
    FILE *out = fdopen(descriptor, "w");
    if (!out) {
        fail_to_write(name, error);
        close(descriptor);
        return false;
    }

    bool written = export_to_stream(job, out, name, error);
    // EINVAL and EROFS only mean that the file system cannot sync.
    if (written && fsync(descriptor) != 0 && errno != EINVAL && errno != EROFS)
        written = fail_to_write(name, error);
    return close_stream(out, written, name, error);
}

static bool export_to_pipe(const ExportJob *job, const char *path, GError **error)
{
    FILE *out = pipe_open(path, job->progress);
    if (!out) {
        if (!progress_check(job->progress, error))
            return false;
        return fail_to_write(path, error);
    }

    bool written = export_to_stream(job, out, path, error);
    return close_stream(out, written, path, error);
}

// The path to which symbolic links in the last component lead, even if no file is there yet.
static char *follow_links(const char *path)
{
    char *followed = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *target = g_file_read_link(followed, NULL);
        if (!target)
            break;

        g_autofree char *folder = g_path_get_dirname(followed);
        g_free(followed);
        followed = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return followed;
}

// A path by which a descriptor's file can be given a name. The caller frees it.
static char *descriptor_path(int descriptor)
{
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

// A file that has no name until it is linked, so that even SIGKILL leaves nothing behind. -1 where the file
// system has no such files.
static int open_nameless(const char *folder, mode_t mode)
{
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    g_autofree char *path = descriptor_path(descriptor);
    if (descriptor < 0 || access(path, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static void remember_draft(const char *draft)
{
    g_strlcpy(draft_path, draft, sizeof draft_path);
    has_draft = true;
}

// Gives the nameless file a draft's name, since a link cannot replace the target.
static bool link_draft(int descriptor, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = descriptor_path(descriptor);
    g_autofree char *draft = g_strdup_printf("%s/.ptview-%08x%08x", folder, g_random_int(), g_random_int());
    if (linkat(AT_FDCWD, path, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
        return fail_to_write(name, error);
    remember_draft(draft);
    return true;
}

// -1 on failure.
static int open_draft(const char *folder, mode_t mode)
{
    int descriptor = open_nameless(folder, mode);
    if (descriptor >= 0)
        return descriptor;

    g_autofree char *draft = g_build_filename(folder, ".ptview-XXXXXX", NULL);
    descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, (int)mode);
    if (descriptor >= 0)
        remember_draft(draft);
    return descriptor;
}

// Writes a draft beside the file and renames it. `existing` is NULL for a new file.
static bool replace_file(const ExportJob *job, const char *path, const struct stat *existing, GError **error)
{
    g_autofree char *target = follow_links(path);
    g_autofree char *folder = g_path_get_dirname(target);
    int descriptor = open_draft(folder, existing ? 0600 : 0666);
    if (descriptor < 0)
        return fail_to_write(path, error);
    if (existing)
        fchmod(descriptor, existing->st_mode & 0777);

    // A nameless file lasts only while some descriptor is open.
    bool done = export_to_descriptor(job, fcntl(descriptor, F_DUPFD_CLOEXEC, 0), path, error) &&
                progress_check(job->progress, error);
    if (done && !has_draft)
        done = link_draft(descriptor, folder, path, error);
    if (done && rename(draft_path, target) != 0)
        done = fail_to_write(path, error);

    if (!done)
        export_discard_draft();
    has_draft = false;
    close(descriptor);
    return done;
}

bool export_to_file(const ExportJob *job, const char *path, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        if (errno != ENOENT || *path == '\0')
            return fail_to_write(path, error);
        return replace_file(job, path, NULL, error);
    }
    if (!S_ISREG(file.st_mode))
        return export_to_pipe(job, path, error);

    ExportJob aimed = *job;
    aimed.destination = (ExportDestination){.name = path, .status = file};
    if (!export_check_destination(&aimed, error) || !check_not_elf(path, error))
        return false;
    if (access(path, W_OK) != 0)
        return fail_to_write(path, error);
    return replace_file(&aimed, path, &file, error);
}
