// The command line, taken apart. Its texts are those of argv.
#pragma once

#include "ui/cli/command.h"

typedef struct {
    const Option *option;
    char *value; // NULL for a flag
} Argument;

struct Arguments {
    const Command *command; // never NULL
    const char *trace;      // NULL if none was given
    GArray *given;          // Argument, in order
};

// Options may stand anywhere. All of its errors are usage errors.
Arguments *arguments_parse(int count, char **words, GError **error);
void arguments_free(Arguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arguments, arguments_free)

bool arguments_has(const Arguments *arguments, const char *name);
// The last one given, or NULL.
char *arguments_value(const Arguments *arguments, const char *name);
// All of them, ended by NULL. The caller frees the list, but not its texts.
char **arguments_values(const Arguments *arguments, const char *name);
// A whole number from 1 to `most`. Leaves `number` as it is if the option was not given.
bool arguments_number(const Arguments *arguments, const char *name, uint64_t most, uint64_t *number,
                      GError **error);
