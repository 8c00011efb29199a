#include "model/export/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAIT_MS 20

typedef struct {
    int descriptor;
    Progress *progress;
} PipeWriter;

// Waits briefly for room in the pipe, or just sleeps while the descriptor is -1. False once cancelled.
static bool wait_unless_cancelled(const PipeWriter *pipe)
{
    poll(&(struct pollfd){.fd = pipe->descriptor, .events = POLLOUT}, 1, WAIT_MS);
    errno = ECANCELED;
    return progress_check(pipe->progress, NULL);
}

static ssize_t write_all(void *data, const char *bytes, size_t size)
{
    const PipeWriter *pipe = data;
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(pipe->descriptor, bytes + done, size - done);
        if (written > 0) {
            done += (size_t)written;
            continue;
        }

        bool may_retry = written < 0 && (errno == EAGAIN || errno == EINTR);
        if (!may_retry || !wait_unless_cancelled(pipe))
            break;
    }
    return (ssize_t)done;
}

static int close_pipe(void *data)
{
    g_autofree PipeWriter *pipe = data;
    return close(pipe->descriptor);
}

static bool lacks_reader(const char *path)
{
    struct stat file;
    return errno == ENXIO && stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

FILE *pipe_open(const char *path, Progress *progress)
{
    PipeWriter pipe = {.progress = progress};
    for (;;) {
        pipe.descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (pipe.descriptor >= 0)
            break;
        if (!lacks_reader(path))
            return NULL;
        progress_begin(progress, "awaiting a reader", 0);
        if (!wait_unless_cancelled(&pipe))
            return NULL;
    }

    PipeWriter *kept = g_memdup2(&pipe, sizeof pipe);
    FILE *out = fopencookie(kept, "w", (cookie_io_functions_t){.write = write_all, .close = close_pipe});
    if (!out)
        close_pipe(kept);
    return out;
}
