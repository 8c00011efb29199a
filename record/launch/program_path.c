#include "record/launch/program_path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin"

// 0, or the errno that says why the file cannot be run.
static int check_program(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || eaccess(path, X_OK) != 0)
        return errno;
    if (S_ISDIR(file.st_mode))
        return EISDIR;
    return S_ISREG(file.st_mode) ? 0 : EACCES;
}

bool program_path_fail(const char *name, int number, GError **error)
{
    Failure failure = number == ENOENT ? FAILURE_NOT_FOUND : FAILURE_CANNOT_RUN;
    return record_fail(error, failure, "cannot run %s: %s", name, g_strerror(number));
}

static char *search_path(const char *name, GError **error)
{
    const char *search = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search ? search : DEFAULT_PATH, ":", -1);
    bool was_denied = false;
    for (char **folder = folders; *folder && *name; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);
        if (check_program(path) == 0)
            return g_steal_pointer(&path);
        was_denied |= g_file_test(path, G_FILE_TEST_IS_REGULAR);
    }

    if (was_denied)
        program_path_fail(name, EACCES, error);
    else if (check_program(name) == 0)
        record_fail(error, FAILURE_NOT_FOUND, "%s: command not found; for the file here, write ./%s", name,
                    name);
    else
        record_fail(error, FAILURE_NOT_FOUND, "%s: command not found", name);
    return NULL;
}

char *program_path_find(const char *name, GError **error)
{
    if (!strchr(name, '/'))
        return search_path(name, error);

    int number = check_program(name);
    if (number == 0)
        return g_strdup(name);
    program_path_fail(name, number, error);
    return NULL;
}
