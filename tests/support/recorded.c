#include "tests/support/recorded.h"

#include "model/open/open.h"
#include "tests/support/specimen.h"

char *recorded_folder(const char *description)
{
    return g_strchomp(specimen_run("python3 -m tests.support.recordings %s", description));
}

Session *recorded_open(const char *description, unsigned threads)
{
    g_autofree char *folder = recorded_folder(description);
    g_autofree char *path = g_build_filename(folder, "perf.data", NULL);
    g_autoptr(GError) error = NULL;
    Session *session = session_open(path, &(SessionOptions){.threads = threads}, &error);
    g_assert_no_error(error);
    return session;
}
