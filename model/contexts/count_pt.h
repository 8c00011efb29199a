// Tallies PT flow.
#pragma once

#include "model/contexts/context_counts.h"

// Fills an empty tally. The caller applies the selection's contexts.
bool count_pt(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
              Progress *progress, GError **error);
