// Counts PT flow per context.
#pragma once

#include "model/contexts/context_counts.h"

// Fills empty counts. The caller applies the selection's context patterns.
bool count_pt(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
              Progress *progress, GError **error);
