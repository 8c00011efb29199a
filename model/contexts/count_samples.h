// Counts LBR and call-chain samples per context, unwound over the whole process.
#pragma once

#include "model/contexts/context_counts.h"

// Fills empty counts from the event's selected samples. The caller applies the selection's context patterns.
bool count_samples(ContextCounts *counts, Session *session, const Selection *selection, uint32_t event,
                   const CountScope *scope, Progress *progress, GError **error);
