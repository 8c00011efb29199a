// Where samples were taken, without unwinding them. Binaries are looked for on the way, so use a worker.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// The place of the sample's address, or else of its newest branch's target or its innermost frame; NO_PLACE
// if it has none of them. `sample` is a buffer, which contains the sample afterwards.
Place sample_place(Session *session, const SampleRef *ref, Sample *sample);

// How many of the event's selected samples lie in each binary, by BinaryId. The caller frees the counts.
uint64_t *sample_place_count(Session *session, const Selection *selection, uint32_t event, Progress *progress,
                             GError **error);
