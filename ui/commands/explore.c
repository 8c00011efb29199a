// The default command: the explorer on a terminal, and `info` elsewhere.
#include "ui/cli/arguments.h"
#include "ui/cli/meter.h"
#include "ui/commands/commands.h"
#include "ui/explorer/explorer.h"

#include <unistd.h>

static bool run(const Request *request, GError **error)
{
    if (request->json || !isatty(STDOUT_FILENO))
        return info_command.run(request, error);

    meter_stop();
    Invocation invocation = {.opened_with = request->opened_with,
                             .target = arguments_value(request->arguments, "target")};
    return explorer_run(request->session, request->selection, &invocation, error);
}

const Command explore_command = {
    .summary = "explore Intel PT and LBR traces in the terminal",
    .details = "Without a command, ptview opens the explorer, where ? lists the keys; off a terminal it "
               "prints what info does. TRACE is a perf.data file or directory, perf script text, an LLDB "
               "trace bundle or raw Intel PT, and - is standard input. Without a TRACE, any command opens "
               "trace.data, or else perf.data.",
    .has_json = true,
    .run = run,
};
