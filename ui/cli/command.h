// What a subcommand is: its name, its options and how it runs. The parser, --help, the man page and shell
// completion all read these descriptions.
#pragma once

#include "model/open/open.h"
#include "model/session/session.h"
#include "model/work/progress.h"

// An option's name has the same meaning in every command that takes it.
typedef struct {
    const char *name;     // without the dashes. NULL ends a list.
    const char *argument; // as in "FILE"; NULL for a flag
    const char *help;
    char letter;        // its short form, or 0
    bool is_repeatable; // its values add up; otherwise only the last is used
    // Optional: returns the index-th word that the argument may be, or NULL after the last, and explains it.
    const char *(*choice)(size_t index, const char **meaning);
} Option;

typedef struct Arguments Arguments;

// What a running command works with.
typedef struct {
    const Arguments *arguments;
    const SessionOptions *opened_with;
    Session *session; // of the first trace
    const Selection *selection;
    Progress *progress;
    Notes *notes; // printed as warnings at the end
    bool json;
} Request;

// How many traces a command takes.
typedef enum {
    TRACES_ONE,
    TRACES_TWO,
    TRACES_SEVERAL,
} TraceCount;

typedef struct {
    const char *name;
    TraceCount traces;
    const char *synopsis;  // what follows the traces, or NULL
    const char *summary;   // one short line
    const char *details;   // sentences for --help and the man page
    const Option *options; // beside the shared options; may be NULL
    bool has_json;
    bool reads_one_source; // so it warns of the sources that it leaves out

    // Optional: finds wrong usage before the trace is opened.
    bool (*check)(const Arguments *arguments, GError **error);
    bool (*run)(const Request *request, GError **error);

    // In place of those two, for a command that takes another program's command line and no trace. It has
    // none of the shared options. Returns the exit status; an error is printed.
    int (*launch)(const Arguments *arguments, GError **error);
} Command;

typedef struct {
    const char *title;
    const Option *options;
} OptionGroup;

// The options that the command shares with others, ended by a NULL title.
const OptionGroup *command_shared_options(const Command *command);
// The command's own options (const Option *), --json included.
GPtrArray *command_own_options(const Command *command);
