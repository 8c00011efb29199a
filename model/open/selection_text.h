// Converts between a Selection and text: the command line's options, and a short description for people.
#pragma once

#include "model/session/session.h"

typedef struct {
    const char *name; // without the dashes, as in "tid"
    const char *argument, *help;
    bool is_repeatable; // its values add up
} SelectionOption;

const SelectionOption *selection_options(size_t *count);

// Applies one option, as in ("time", "+0.4ms,"). Lists and contexts add to the selection; other options
// replace their part of it. A value of the wrong form is a usage error, and a value that the trace cannot
// answer is a failure. Both leave the selection unchanged. `notes` may be NULL.
bool selection_parse_option(Selection *selection, Session *session, const char *name, const char *value,
                            Notes *notes, GError **error);

// One point in time: perf's timestamp in seconds, or from the start of the trace as in "+0.4ms".
bool selection_parse_time(const Session *session, const char *text, uint64_t *time, GError **error);

// A length of time with its unit, as in "10us". False if the text is none.
bool selection_parse_duration(const char *text, uint64_t *ns);

// Appends the command-line words (char *, unquoted, for the array to free) that would make this selection.
void selection_append_arguments(const Selection *selection, GPtrArray *words);

// The parts in a few words each, as in "tid 4001" and "+0.40 ms to +0.92 ms", with `separator` between them.
// Empty for a selection of everything. Names in it are not escaped. The caller frees it.
char *selection_describe(const Selection *selection, const Session *session, const char *separator);
