// Counts the ranges and branches of PT flow without unwinding any stack, so neither time nor memory depends
// on how the program calls its functions.
#pragma once

#include "model/contexts/context_counts.h"

// The result has one part, for all threads, in which everything is the root context's, and no weights. The
// root is uncertain if the flow has gaps. The selection must have no context patterns. NULL on failure.
ContextCounts *count_flat(Session *session, const Selection *selection, const CountScope *scope,
                          Progress *progress, GError **error);
