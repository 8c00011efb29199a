// Drops from counts what a selection's --context patterns do not select. One thread at a time may use a
// narrower. It gets quicker as it meets the same code in part after part.
#pragma once

#include "model/contexts/context_counts.h"

typedef struct Narrower Narrower;

// NULL if the selection has no patterns. The functions below accept that.
Narrower *narrower_new(const Selection *selection, const Image *image);
void narrower_free(Narrower *narrower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Narrower, narrower_free)

// The part must have been counted `with_debug_info`.
void narrower_apply(Narrower *narrower, ThreadCounts *part, WeightUnit unit);
