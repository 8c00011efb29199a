// Tallies LBR and call-chain samples, unwound over the whole process.
#pragma once

#include "model/contexts/context_counts.h"

// Fills an empty tally from the event's selected samples. The caller applies the selection's contexts.
bool sample_tally_fill(Tally *tally, Session *session, const Selection *selection, uint32_t event,
                       const Grain *grain, Progress *progress, GError **error);
