#include "decode/input/storage.h"

#include "decode/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPY_SIZE = 1 << 16,
};

static void *fail_with_errno(const char *path, GError **error)
{
    error_fail(error, "%s: %s", path, g_strerror(errno));
    return NULL;
}

static GBytes *map_descriptor(int descriptor, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, false, error);
    if (!file) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_mapped_file_get_bytes(file);
}

FILE *storage_new_spool(const char *path, GError **error)
{
    g_autofree char *name = NULL;
    int descriptor = g_file_open_tmp("ptview-XXXXXX", &name, error);
    if (descriptor < 0) {
        g_prefix_error(error, "%s: needs a temporary file; set TMPDIR to a directory for it: ", path);
        return NULL;
    }

    unlink(name);
    return fdopen(descriptor, "w");
}

GBytes *storage_map_spool(FILE *spool, const char *path, GError **error)
{
    GBytes *content = NULL;
    if (fflush(spool) != 0 || ferror(spool))
        error_fail(error, "%s: cannot write a temporary copy in %s (%s); set TMPDIR to a directory with room",
                   path, g_get_tmp_dir(), g_strerror(errno));
    else
        content = map_descriptor(fileno(spool), path, error);
    fclose(spool);
    return content;
}

static GBytes *spool_descriptor(int descriptor, const char *path, GError **error)
{
    FILE *spool = storage_new_spool(path, error);
    if (!spool)
        return NULL;

    g_autofree uint8_t *buffer = g_malloc(COPY_SIZE);
    ssize_t size;
    do
        size = TEMP_FAILURE_RETRY(read(descriptor, buffer, COPY_SIZE));
    while (size > 0 && fwrite(buffer, (size_t)size, 1, spool) == 1);

    if (size >= 0)
        return storage_map_spool(spool, path, error);
    fail_with_errno(path, error);
    fclose(spool);
    return NULL;
}

static GBytes *read_descriptor(int descriptor, const char *path, GError **error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(path, error);

    if (S_ISREG(status.st_mode))
        return map_descriptor(descriptor, path, error);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return spool_descriptor(descriptor, path, error);
    error_fail(error, "%s: not a trace: it is neither a file nor a pipe", path);
    return NULL;
}

GBytes *storage_map(const char *path, GError **error)
{
    if (g_str_equal(path, "-"))
        return read_descriptor(STDIN_FILENO, "standard input", error);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_with_errno(path, error);
    GBytes *content = read_descriptor(descriptor, path, error);
    close(descriptor);
    return content;
}

Bytes storage_keep(Recording *recording, GBytes *content)
{
    g_ptr_array_add(recording->storage->contents, g_bytes_ref(content));
    return bytes_of(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

Bytes storage_keep_file(Recording *recording, const char *path, GBytes *content)
{
    g_ptr_array_add(recording->files, (void *)storage_string(recording, path));
    recording->size += g_bytes_get_size(content);
    return storage_keep(recording, content);
}

bool storage_load(Recording *recording, const char *path, Bytes *bytes, GError **error)
{
    g_autoptr(GMappedFile) file = regular_file_map(path, error);
    if (!file)
        return false;

    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    *bytes = storage_keep_file(recording, path, content);
    return true;
}

const char *storage_string(Recording *recording, const char *string)
{
    return g_string_chunk_insert_const(recording->storage->strings, string);
}

const char *storage_text(Recording *recording, Bytes text)
{
    g_autofree char *string = g_strndup((const char *)text.at, bytes_left(&text));
    return storage_string(recording, string);
}

void storage_set_reader(Recording *recording, void *reader, GDestroyNotify free_reader,
                        ReadSample read_sample)
{
    recording->storage->reader = reader;
    recording->storage->free_reader = free_reader;
    recording->storage->read_sample = read_sample;
}

void storage_note_lost_records(Recording *recording, uint64_t count)
{
    notes_count(recording->notes, count,
                "records lost while recording, perhaps switches or mappings (a larger "
                "perf record -m helps)");
}
