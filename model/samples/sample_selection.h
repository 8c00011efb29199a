// Judges single samples by a whole selection, for lists of them. Without --event, all events are selected.
// One thread at a time may use a selector.
#pragma once

#include "model/session/session.h"

typedef struct SampleSelector SampleSelector;

SampleSelector *sample_selector_new(Session *session, const Selection *selection);
void sample_selector_free(SampleSelector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleSelector, sample_selector_free)

// Judges everything but contexts.
bool sample_selector_has(const SampleSelector *selector, const SampleRef *sample);
// Judges the stack that the sample was taken in. Unwinds it only if the selection has contexts.
bool sample_selector_has_stack(SampleSelector *selector, const SampleRef *sample);
