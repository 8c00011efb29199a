#include "record/launch/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *old_path(const char *path)
{
    return g_strconcat(path, ".old", NULL);
}

static bool move_aside(const char *path, bool *kept_old, GError **error)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (g_str_equal(path, "-") || (exists && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode))))
        return record_fail(error, FAILURE_OWN, "cannot write %s: a recording needs a file, not a pipe", path);

    *kept_old = exists && S_ISREG(file.st_mode) && file.st_size > 0;
    g_autofree char *old = old_path(path);
    if (*kept_old && rename(path, old) != 0)
        return record_fail(error, FAILURE_OWN, "cannot rename %s to %s: %s", path, old, g_strerror(errno));
    return true;
}

int output_path_create(const char *path, bool *kept_old, GError **error)
{
    if (!move_aside(path, kept_old, error))
        return -1;

    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) {
        record_fail(error, FAILURE_OWN, "cannot write %s: %s", path, g_strerror(errno));
        if (*kept_old)
            output_path_restore(path, true);
    }
    return descriptor;
}

void output_path_restore(const char *path, bool kept_old)
{
    g_autofree char *old = old_path(path);
    if (kept_old)
        rename(old, path);
    else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        unlink(path);
}
