#include "ui/commands/record_meter.h"

#include "model/text/quantity.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_DELAY G_TIME_SPAN_SECOND
#define PERIOD (200 * G_TIME_SPAN_MILLISECOND)

static struct {
    GMutex lock;
    GCond stop_request;
    GThread *thread;
    int watch; // inotify, on the terminal
    bool has_command_written, is_drawn;
    gint64 start, command_end;
} meter;

static bool terminal_was_written(void)
{
    char events[4096];
    return read(meter.watch, events, sizeof events) > 0;
}

static void put(const char *text)
{
    fputs(text, stderr);
    terminal_was_written(); // that was the meter
}

// The text stands at the right edge and the cursor at the left, so the command's first line does not run
// into it.
static void draw(const char *verb, uint64_t bytes)
{
    // A job in the background leaves the terminal to the one in front.
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int width = window.ws_col ? window.ws_col : 80;

    int seconds = (int)((g_get_monotonic_time() - meter.start) / G_TIME_SPAN_SECOND);
    g_autofree char *text = g_strdup_printf("[ptview: %s, %d s%s%s]", verb, seconds, bytes ? ", " : "",
                                            bytes ? quantity_bytes(bytes).text : "");
    int column = width - (int)strlen(text);
    if (column < 1 || (foreground > 0 && foreground != getpgrp()))
        return;

    g_autofree char *line = g_strdup_printf("\r\033[K\033[%dG%s\r", column, text);
    put(line);
    meter.is_drawn = true;
}

static void update(const Observer *observer)
{
    if (terminal_was_written()) {
        meter.has_command_written = true;
        meter.is_drawn = false;
    }
    if (!observer->command_has_ended) {
        if (!meter.has_command_written)
            draw("recording", observer->bytes_written);
        return;
    }

    if (!meter.command_end)
        meter.command_end = g_get_monotonic_time();
    if (g_get_monotonic_time() - meter.command_end < 2 * PERIOD)
        return;
    // This goes to a new line only if the command has left its last one unfinished, by wrapping around.
    struct winsize window = {0};
    if (!meter.is_drawn && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0)
        fprintf(stderr, "%*s", window.ws_col, "");
    draw("saving", observer->bytes_written);
}

static void *keep_drawing(void *observer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
    for (gint64 next = meter.start + FIRST_DELAY; meter.thread;) {
        if (g_cond_wait_until(&meter.stop_request, &meter.lock, next))
            continue;
        update(observer);
        next = g_get_monotonic_time() + PERIOD;
    }
    return NULL;
}

void record_meter_start(const Observer *observer)
{
    const char *terminal = ttyname(STDERR_FILENO);
    if (!terminal || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
    meter.start = g_get_monotonic_time();
    meter.watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    // Programs that prompt open the terminal by its other name.
    meter.has_command_written = inotify_add_watch(meter.watch, terminal, IN_MODIFY) < 0;
    inotify_add_watch(meter.watch, "/dev/tty", IN_MODIFY);
    meter.thread = g_thread_new("meter", keep_drawing, (Observer *)observer);
}

void record_meter_erase(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
    if (meter.is_drawn && !terminal_was_written())
        put("\r\033[K");
    meter.is_drawn = false;
}

void record_meter_stop(void)
{
    g_mutex_lock(&meter.lock);
    GThread *thread = g_steal_pointer(&meter.thread);
    g_cond_signal(&meter.stop_request);
    g_mutex_unlock(&meter.lock);
    if (!thread)
        return;

    g_thread_join(thread);
    record_meter_erase();
    close(meter.watch);
}
