// A parsed command line, and the values of its options. All strings point into argv.
#pragma once

#include "ui/cli/command.h"

typedef struct {
    const Option *option;
    char *value; // NULL for a flag
} Argument;

struct Arguments {
    const Command *command; // never NULL
    const char *trace;      // the first of `traces`; NULL if none was given
    GPtrArray *traces;      // char *
    GArray *given;          // Argument, in order

    // For a command that launches a program. Both end with NULL.
    char **launched; // that program and its arguments
    char **words;    // all of ptview's own command line
};

Arguments *arguments_new(void);
void arguments_free(Arguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arguments, arguments_free)

bool arguments_has(const Arguments *arguments, const char *name);
// The option's last value, or NULL if it was not given.
char *arguments_value(const Arguments *arguments, const char *name);
// All of the option's values, ended by NULL. The caller frees the list, but not the strings.
char **arguments_values(const Arguments *arguments, const char *name);
// Reads a whole number from 1 to `maximum`. Leaves `number` unchanged if the option was not given.
bool arguments_number(const Arguments *arguments, const char *name, uint64_t maximum, uint64_t *number,
                      GError **error);
