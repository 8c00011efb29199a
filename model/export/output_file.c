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

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const Session *session, const struct stat *file)
{
    const Recording *recording = session->recording;
    if (!recording->folder && is_same_file("/dev/stdin", file))
        return true;
    for (guint i = 0; i < recording->files->len; i++)
        if (is_same_file(recording->files->pdata[i], file))
            return true;
    for (size_t id = 0; id < image_binary_count(session->image); id++)
        if (is_same_file(binary_info(image_binary(session->image, (BinaryId)id))->found_at, file))
            return true;
    return false;
}

static bool check_not_input(const Session *session, const struct stat *file, const char *name, GError **error)
{
    if (S_ISREG(file->st_mode) && is_input(session, file))
        return error_fail(error, "%s is one of this trace's inputs; export to another file", name);
    return true;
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
    struct stat file;
    if (fstat(fileno(out), &file) == 0 && !check_not_input(job->session, &file, name, error))
        return false;
    if (!export_check_hiding(job->options.format, job->selection->hidden->len > 0, error))
        return false;
    if (!job->options.format->write(job, out, error))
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

// Writes a draft beside the file and renames it. `existing` is NULL for a new file.
static bool replace_file(const ExportJob *job, const char *path, const struct stat *existing, GError **error)
{
    g_autofree char *target = follow_links(path);
    g_autofree char *folder = g_path_get_dirname(target);
    g_autofree char *draft = g_build_filename(folder, ".ptview-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, existing ? 0600 : 0666);
    if (descriptor < 0)
        return fail_to_write(path, error);

    g_strlcpy(draft_path, draft, sizeof draft_path);
    has_draft = true;
    if (existing)
        fchmod(descriptor, existing->st_mode & 0777);

    bool done = export_to_descriptor(job, descriptor, path, error) && progress_check(job->progress, error);
    if (done && rename(draft, target) != 0)
        done = fail_to_write(path, error);
    if (!done)
        unlink(draft);
    has_draft = false;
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

    if (!check_not_input(job->session, &file, path, error) || !check_not_elf(path, error))
        return false;
    if (access(path, W_OK) != 0)
        return fail_to_write(path, error);
    return replace_file(job, path, &file, error);
}
