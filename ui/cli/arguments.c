#include "ui/cli/arguments.h"

#include <inttypes.h>
#include <string.h>

Arguments *arguments_new(void)
{
    Arguments *arguments = g_new0(Arguments, 1);
    arguments->traces = g_ptr_array_new();
    arguments->given = g_array_new(false, false, sizeof(Argument));
    return arguments;
}

void arguments_free(Arguments *arguments)
{
    if (!arguments)
        return;
    g_ptr_array_unref(arguments->traces);
    g_array_unref(arguments->given);
    g_free(arguments);
}

static const Argument *find_last(const Arguments *arguments, const char *name)
{
    for (guint i = arguments->given->len; i-- > 0;) {
        const Argument *argument = &g_array_index(arguments->given, Argument, i);
        if (strcmp(argument->option->name, name) == 0)
            return argument;
    }
    return NULL;
}

bool arguments_has(const Arguments *arguments, const char *name)
{
    return find_last(arguments, name) != NULL;
}

char *arguments_value(const Arguments *arguments, const char *name)
{
    const Argument *argument = find_last(arguments, name);
    return argument ? argument->value : NULL;
}

char **arguments_values(const Arguments *arguments, const char *name)
{
    char **values = g_new0(char *, arguments->given->len + 1);
    for (guint i = 0, count = 0; i < arguments->given->len; i++) {
        const Argument *argument = &g_array_index(arguments->given, Argument, i);
        if (strcmp(argument->option->name, name) == 0)
            values[count++] = argument->value;
    }
    return values;
}

bool arguments_number(const Arguments *arguments, const char *name, uint64_t maximum, uint64_t *number,
                      GError **error)
{
    const char *text = arguments_value(arguments, name);
    guint64 value = *number;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, maximum, &value, NULL)) {
        if (maximum < UINT32_MAX)
            return error_usage(error, "--%s takes a number from 1 to %" PRIu64 ", not '%s'", name, maximum,
                               text);
        return error_usage(error, "--%s takes a number above 0, not '%s'", name, text);
    }

    *number = value;
    return true;
}
