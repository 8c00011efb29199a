// Tallies PT flow.
#pragma once

#include "model/contexts/context_counts.h"

// Fills an empty tally. The caller applies the selection's contexts.
bool flow_tally_fill(Tally *tally, Session *session, const Selection *selection, const Grain *grain,
                     Progress *progress, GError **error);
