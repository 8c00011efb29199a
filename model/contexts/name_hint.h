// Suggests names to a user who gave a function name that matched nothing.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// The set of names (const char *) that ran in the selection, whatever its contexts. The image owns them.
GHashTable *names_that_ran(Session *session, const Selection *selection, Progress *progress);

// Each returns text to append to a message, such as "; did you mean sum<int> or sum<long>?", or an empty
// string. The suggestions are names that ran in the selection, ignoring its contexts. The caller frees the
// text.
char *name_hint_for_function(Session *session, const Selection *selection, const char *name,
                             Progress *progress);
// The hint for the first name in the selection's patterns that did not run but resembles names that did.
char *name_hint_for_contexts(Session *session, const Selection *selection, Progress *progress);
