// Which samples a selection keeps.
#pragma once

#include "model/session/session.h"

// Samples are named by their index in the recording.
static inline const SampleRef *sample_ref_at(const Session *session, size_t index)
{
    return &g_array_index(session->recording->samples, SampleRef, index);
}

// Whether the sample is of this event, and of a selected thread, CPU and time. Contexts are not judged.
static inline bool sample_is_selected(const Session *session, const Selection *selection, uint32_t event,
                                      const SampleRef *sample)
{
    return recording_sample_is_of(session->recording, sample, event) &&
           selection_has_sample(selection, session->schedule, sample);
}

// Judges single samples by a whole selection, for lists of them. Without --event, all events are selected.
// One thread at a time may use a selector.
typedef struct SampleSelector SampleSelector;

SampleSelector *sample_selector_new(Session *session, const Selection *selection);
void sample_selector_free(SampleSelector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleSelector, sample_selector_free)

// Judges everything but contexts.
bool sample_selector_has(const SampleSelector *selector, const SampleRef *sample);
// Judges the stack that the sample was taken in. Unwinds it only if the selection has contexts.
bool sample_selector_has_stack(SampleSelector *selector, const SampleRef *sample);
