#include "record/hardware/hardware.h"

#include "record/launch/child.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// As one would type it. The caller frees the text.
static char *shell_text(char **words)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=:,./@%";
    GString *text = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        bool is_plain = **word && strspn(*word, plain) == strlen(*word);
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(text, false);
}

static void announce(const PerfPlan *plan, const RecordOptions *options, char **words, Observer *observer)
{
    g_autofree char *command = shell_text(words);
    observer_tell(observer, "recording with %s: %s", plan->engine == ENGINE_PT ? "Intel PT" : "LBR", command);

    if (plan->buffer_is_small)
        observer_warn(observer,
                      "only %" PRIu64 " KiB of trace buffer a CPU may be locked, so %s; raise `ulimit -l` or "
                      "kernel.perf_event_mlock_kb, or use --engine software",
                      plan->buffer_size >> 10, options->last ? "no more is kept" : "trace may be lost");
    if (options->max_size)
        observer_warn(observer, "perf ends the command when the file reaches --max-size");
}

static int exec_perf(void *data)
{
    char **words = data;
    execvp(words[0], words);
    return errno;
}

bool hardware_record(const PerfPlan *plan, const RecordOptions *options, Observer *observer, int *status,
                     GError **error)
{
    g_auto(GStrv) words = perf_plan_command(plan, options->output, options->command);
    announce(plan, options, words, observer);

    Child perf;
    if (!child_fork(&perf, exec_perf, words, error))
        return false;
    gint64 start = g_get_monotonic_time();
    int number = child_release(&perf);
    if (number != 0)
        return record_fail(error, FAILURE_OWN, "cannot run perf: %s", g_strerror(number));

    // perf takes SIGUSR2 as the call for a snapshot.
    while (child_wait(&perf) == CHILD_SIGUSR2)
        if (options->last)
            kill(perf.pid, SIGUSR2);

    struct stat file;
    if (stat(options->output, &file) != 0 || (S_ISREG(file.st_mode) && file.st_size == 0))
        return record_fail(error, FAILURE_OWN, "perf ended with status %d and recorded nothing", perf.status);

    RecordSummary summary = {
        .bytes = (uint64_t)file.st_size,
        .duration = (uint64_t)(g_get_monotonic_time() - start) * 1000,
    };
    observer->finish(&summary, options->output);
    *status = perf.status;
    return true;
}
