#include "ui/cli/exhaustion.h"

#include "decode/address_limit.h"
#include "ui/cli/signals.h"

#include <errno.h>
#include <glib.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define OUT_OF_MEMORY "ptview: out of memory; select less of the trace, give a lower -j, or raise ulimit -v\n"
#define OUT_OF_THREADS "ptview: cannot start a thread; raise ulimit -u or ulimit -v\n"

static _Atomic(const char *) cause;

static void on_abort(int number)
{
    // A library that does not check for a failed allocation aborts or faults right after it.
    const char *message = cause;
    if (!message && errno == ENOMEM)
        message = OUT_OF_MEMORY;
    if (message)
        signals_fail(message);
    signals_end_by(number);
}

static const char *cause_in(const GLogField *fields, gsize count)
{
    for (const GLogField *field = fields; field < fields + count; field++) {
        if (strcmp(field->key, "MESSAGE") != 0 || field->length >= 0)
            continue;
        if (strstr(field->value, "failed to allocate"))
            return OUT_OF_MEMORY;
        if (strstr(field->value, "creating thread"))
            return OUT_OF_THREADS;
    }
    return NULL;
}

static GLogWriterOutput write_log(GLogLevelFlags level, const GLogField *fields, gsize count, void *data)
{
    const char *message = level & G_LOG_LEVEL_ERROR ? cause_in(fields, count) : NULL;
    if (message) {
        // By way of the signal, so that the explorer's handler gives the terminal back first.
        cause = message;
        raise(SIGABRT);
    }
    return g_log_writer_default(level, fields, count, data);
}

// Leaves a sanitizer's handler in place.
static void catch_if_default(int number)
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = on_abort}, NULL);
}

void exhaustion_install(void)
{
    // Each further arena reserves 64 MB.
    if (address_limit() != NO_ADDRESS_LIMIT)
        mallopt(M_ARENA_MAX, 1);

    g_log_set_writer_func(write_log, NULL, NULL);
    catch_if_default(SIGABRT);
    catch_if_default(SIGTRAP);
    catch_if_default(SIGSEGV);
}
