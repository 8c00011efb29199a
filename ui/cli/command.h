// The subcommands and their options. Parsing, --help, the man page and completion all read these tables.
#pragma once

#include "model/open/open.h"
#include "model/session/session.h"
#include "model/work/progress.h"

// A name means the same in every command that has it.
typedef struct {
    const char *name;     // without the dashes. NULL ends a list.
    const char *argument; // as in "FILE"; NULL for a flag
    const char *help;
    char letter; // its short form, or 0
    // Optional: the index-th word that the argument may be, and what it means. NULL after the last.
    const char *(*choice)(size_t index, const char **meaning);
} Option;

typedef struct Arguments Arguments;

typedef struct {
    const Arguments *arguments;
    const SessionOptions *opened_with;
    Session *session;
    const Selection *selection;
    Progress *progress;
    Notes *notes; // printed as warnings at the end
    bool json;
} Request;

typedef struct {
    const char *name;
    const char *synopsis;  // what follows TRACE, or NULL
    const char *summary;   // one short line
    const char *details;   // sentences for --help and the man page
    const Option *options; // its own, or NULL
    bool has_json;

    // Optional: finds wrong usage before the trace is opened.
    bool (*check)(const Arguments *arguments, GError **error);
    bool (*run)(const Request *request, GError **error);
} Command;

extern const Command explore_command; // what runs when none is named
extern const Command info_command;
extern const Command threads_command;
extern const Command executions_command;
extern const Command contexts_command;
extern const Command probes_command;
extern const Command calls_command;
extern const Command dump_command;
extern const Command export_command;

// The named ones, ended by NULL.
const Command *const *command_list(void);
// NULL if there is none.
const Command *command_find(const char *name);

typedef struct {
    const char *title;
    const Option *options;
} OptionGroup;

// The options that all commands take, ended by a NULL title.
const OptionGroup *command_shared_options(void);
// The command's own options (const Option *), --json included.
GPtrArray *command_own_options(const Command *command);
