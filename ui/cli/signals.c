#include "ui/cli/signals.h"

#include "model/export/output_file.h"
#include "model/text/escape.h"
#include "ui/cli/meter.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *shrink_message; // prepared in advance, since a handler cannot format text

static void clean_up(void)
{
    meter_erase();
    export_discard_draft();
}

void signals_end_by(int number)
{
    clean_up();
    signal(number, SIG_DFL);
    raise(number);
}

void signals_fail(const char *message)
{
    // Several workers can fail at once. The first reports, and the others wait for the exit.
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported))
        pause();

    clean_up();
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(EXIT_FAILURE);
}

static void report_shrinking(G_GNUC_UNUSED int number)
{
    signals_fail(shrink_message);
}

// Installs a handler, unless the parent process had the signal ignored, as nohup does.
static void handle(int number, void (*handler)(int))
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

void signals_install(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    handle(SIGINT, signals_end_by);
    handle(SIGTERM, signals_end_by);
    handle(SIGHUP, signals_end_by);
    handle(SIGQUIT, signals_end_by);
}

void signals_watch_files(const char *trace)
{
    g_autofree char *name = escape_text(trace);
    shrink_message =
        g_strdup_printf("ptview: %s or one of its binaries shrank or became unreadable while it was open; "
                        "try again once nothing writes to it\n",
                        name);
    handle(SIGBUS, report_shrinking);
}
