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
    STATUS_WRONG_USAGE
};

static bool run(int count, char **words, GError **error)
{
    g_autoptr(Arguments) arguments = parser_parse(count, words, error);
    if (!arguments)
        return false;

    g_autoptr(GString) text = NULL;
    if (arguments_has(arguments, "help"))
        text = help_text(arguments->command);
    else if (arguments_has(arguments, "man"))
        text = man_page_text();
    else if (arguments_has(arguments, "version"))
        text = g_string_new("ptview " PTVIEW_VERSION "\n");
    else
        return request_run(arguments, error);
    return output_finish(text, error);
}

int main(int argc, char **argv)
{
    signals_install();
    exhaustion_install();
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return STATUS_DONE;

    output_error(error->message);
    return g_error_matches(error, PTVIEW_ERROR, ERROR_USAGE) ? STATUS_WRONG_USAGE : STATUS_FAILED;
}
