// A selection as the command line gives it, and as people read it.
#pragma once

#include "model/session/session.h"

typedef struct {
    const char *name; // without the dashes, as in "tid"
    const char *argument, *help;
} SelectionOption;

const SelectionOption *selection_options(size_t *count);

// Applies one option, as in ("time", "+0.4ms,"). Lists and contexts add to what is there; the others replace
// it. A value of the wrong form is a usage error, and one that the trace cannot answer is a failure. Either
// leaves the selection as it was. `notes` may be NULL.
bool selection_parse_option(Selection *selection, Session *session, const char *name, const char *value,
                            Notes *notes, GError **error);

// One point in time: perf's timestamp in seconds, or from the start of the trace as in "+0.4ms".
bool selection_parse_time(const Session *session, const char *text, uint64_t *time, GError **error);

// Appends the words (char *, unquoted, for the array to free) of the options that give the selection again.
void selection_append_arguments(const Selection *selection, GPtrArray *words);

// The parts in a few words each, as in "tid 4001" and "+0.40 ms to +0.92 ms", with `separator` between them.
// Empty for a selection of everything. Names in it are not escaped. The caller frees it.
char *selection_describe(const Selection *selection, const Session *session, const char *separator);
