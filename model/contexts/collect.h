// Counts a selection per context, from PT or from samples.
#pragma once

#include "model/contexts/context_counts.h"

// Counts the selection's source, and applies its context patterns. An empty result is no error. The session
// must outlive the result.
ContextCounts *context_counts_collect(Session *session, const Selection *selection, const CountScope *scope,
                                      Progress *progress, GError **error);

// The same, but the sink takes the parts as they become ready, and the result has only the unit and the
// notes.
ContextCounts *context_counts_stream(Session *session, const Selection *selection, const CountScope *scope,
                                     const CountsSink *sink, Progress *progress, GError **error);
