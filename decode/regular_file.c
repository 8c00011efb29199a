#include "decode/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_TEXT (1U << 30)

bool regular_file_is_not(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

int regular_file_open(const char *path, GError **error)
{
    // Even opening a device can have an effect, so the type is checked first.
    if (regular_file_is_not(path)) {
        error_fail(error, "%s: not a regular file", path);
        return -1;
    }

    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        error_fail(error, "%s: %s", path, g_strerror(errno));
    return descriptor;
}

GMappedFile *regular_file_map(const char *path, GError **error)
{
    int descriptor = regular_file_open(path, error);
    if (descriptor < 0)
        return NULL;

    GMappedFile *file = g_mapped_file_new_from_fd(descriptor, false, NULL);
    close(descriptor);
    if (!file)
        error_fail(error, "%s: cannot be mapped into memory", path);
    return file;
}

char *regular_file_read(const char *path, size_t *size, GError **error)
{
    int descriptor = regular_file_open(path, error);
    if (descriptor < 0)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[16384];
    ssize_t count;
    while ((count = read(descriptor, buffer, sizeof buffer)) > 0 && text->len < LONGEST_TEXT)
        g_string_append_len(text, buffer, count);

    bool is_whole = count == 0;
    if (!is_whole)
        error_fail(error, "%s: %s", path, g_strerror(count < 0 ? errno : EFBIG));
    close(descriptor);
    if (!is_whole)
        return NULL;

    *size = text->len;
    return g_string_free(g_steal_pointer(&text), false);
}
