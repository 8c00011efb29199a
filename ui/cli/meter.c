#include "ui/cli/meter.h"

#include "decode/binary/download.h"
#include "model/text/escape.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_DELAY (400 * G_TIME_SPAN_MILLISECOND)
#define PERIOD (100 * G_TIME_SPAN_MILLISECOND)
#define BAR_WIDTH 24
#define ERASE_LINE "\r\033[K"

static GThread *thread;
static GAsyncQueue *stop_requests; // any item wakes the thread and ends it
static atomic_bool is_drawn;

static void draw(const Progress *progress, gint64 elapsed)
{
    // A background job must not draw over the foreground job.
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;

    g_autoptr(GString) line = g_string_new("ptview: ");
    DownloadStatus download = download_status();
    g_autofree char *stage = escape_text(download.activity ? download.activity : progress->stage);
    g_string_append(line, stage);

    uint64_t total = download.activity ? download.total : progress->total;
    uint64_t done = download.activity ? download.done : progress->done;
    if (total > 0) {
        double share = (double)MIN(done, total) / (double)total;
        g_autofree char *bar = g_strnfill((gsize)(share * BAR_WIDTH), '=');
        g_string_append_printf(line, " [%-*s] %3d%%", BAR_WIDTH, bar, (int)(share * 100));
    }
    g_string_append_printf(line, "  %d s", (int)(elapsed / G_TIME_SPAN_SECOND));

    // A line that wraps could not be erased.
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        g_string_truncate(line, window.ws_col - 1U);

    is_drawn = true;
    fprintf(stderr, ERASE_LINE "%s", line->str);
}

static void *keep_drawing(void *progress)
{
    gint64 start = g_get_monotonic_time();
    for (guint64 delay = FIRST_DELAY; !g_async_queue_timeout_pop(stop_requests, delay); delay = PERIOD)
        draw(progress, g_get_monotonic_time() - start);
    return NULL;
}

void meter_start(const Progress *progress)
{
    if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;

    stop_requests = g_async_queue_new();
    thread = g_thread_try_new("meter", keep_drawing, (Progress *)progress, NULL);
    if (!thread)
        g_async_queue_unref(stop_requests);
}

void meter_stop(void)
{
    if (!thread)
        return;

    g_async_queue_push(stop_requests, thread);
    g_thread_join(g_steal_pointer(&thread));
    g_async_queue_unref(stop_requests);
    meter_erase();
}

void meter_erase(void)
{
    if (atomic_exchange(&is_drawn, false))
        (void)!write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}
