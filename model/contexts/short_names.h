// Lets the user leave out a function's namespaces and classes, as `handle` for `server::handle`, where only
// one function can be meant.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// The full name of the one function that ran in the selection and whose name ends in "::" and `name`, or in
// "." and `name`. Otherwise, and if a function has exactly that name, `name` itself. Notes a choice that it
// makes.
const char *short_name_expand(Session *session, const Selection *selection, const char *name, Notes *notes,
                              Progress *progress);

// Does that to each name in the selection's context patterns, and to each function that it hides.
void short_names_expand_selection(Session *session, Selection *selection, Notes *notes, Progress *progress);
