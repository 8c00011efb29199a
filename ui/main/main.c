#include "ui/cli/exhaustion.h"
#include "ui/cli/output.h"
#include "ui/cli/request.h"
#include "ui/cli/signals.h"
#include "ui/main/help.h"
#include "ui/main/man_page.h"
#include "ui/main/parser.h"

enum {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_WRONG_USAGE,
    STATUS_LAUNCH_FAILED = 125, // as with env, since the lower ones are the launched program's
};

// What --help, --man or --version prints, or NULL.
static GString *text_asked_for(const Arguments *arguments)
{
    if (arguments_has(arguments, "help"))
        return help_text(arguments->command);
    if (arguments_has(arguments, "man"))
        return man_page_text();
    if (arguments_has(arguments, "version"))
        return g_string_new("ptview " PTVIEW_VERSION "\n");
    return NULL;
}

// Returns the exit status.
static int run(int count, char **words, GError **error)
{
    g_autoptr(Arguments) arguments = parser_parse(count, words, error);
    if (!arguments)
        return parser_launcher(count, words) ? STATUS_LAUNCH_FAILED : STATUS_WRONG_USAGE;

    // A launched program must inherit the signal actions that ptview was given.
    g_autoptr(GString) text = text_asked_for(arguments);
    if (!text && arguments->command->launch)
        return arguments->command->launch(arguments, error);

    signals_install();
    exhaustion_install();
    if (text ? output_finish(text, error) : request_run(arguments, error))
        return STATUS_DONE;
    return g_error_matches(*error, PTVIEW_ERROR, ERROR_USAGE) ? STATUS_WRONG_USAGE : STATUS_FAILED;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = run(argc, argv, &error);
    if (error && !output_was_closed())
        output_error(error->message);
    return status;
}
