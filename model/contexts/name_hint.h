// Tells someone who gave a function's name that matched nothing which names they may have meant.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// Each gives text to append to a message, such as "; did you mean sum<int> or sum<long>?", or else an empty
// one. The names are those that ran in the selection, whatever its contexts. The caller frees the text.
char *name_hint_for_function(Session *session, const Selection *selection, const char *name,
                             Progress *progress);
// For the first name in the selection's patterns that did not run and is like some that did.
char *name_hint_for_contexts(Session *session, const Selection *selection, Progress *progress);
