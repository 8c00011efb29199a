#include "model/samples/sample_selection.h"

#include "model/samples/sample_flow.h"
#include "model/stacks/context_filter.h"

struct SampleSelector {
    const Session *session;
    const Selection *selection;
    uint32_t event;       // the selection's; NO_INDEX if that is PT or unknown
    SampleReader *reader; // NULL without contexts
};

SampleSelector *sample_selector_new(Session *session, const Selection *selection)
{
    Source source;
    bool is_sampled = session_source(session, selection, &source, NULL) && !source.is_pt;

    SampleSelector *selector = g_new(SampleSelector, 1);
    *selector = (SampleSelector){
        .session = session, .selection = selection, .event = is_sampled ? source.event : NO_INDEX};
    if (selection->contexts->len > 0)
        selector->reader = sample_reader_new(session);
    return selector;
}

void sample_selector_free(SampleSelector *selector)
{
    if (!selector)
        return;
    sample_reader_free(selector->reader);
    g_free(selector);
}

bool sample_selector_has(const SampleSelector *selector, const SampleRef *sample)
{
    return (!selector->selection->event ||
            recording_sample_is_of(selector->session->recording, sample, selector->event)) &&
           selection_has_sample(selector->selection, selector->session->schedule, sample);
}

bool sample_selector_has_stack(SampleSelector *selector, const SampleRef *sample)
{
    if (!selector->reader)
        return true;

    g_autoptr(SampleFlow) flow = sample_flow_read(selector->reader, sample);
    g_autoptr(ContextFilter) filter =
        context_filter_new(selector->selection, selector->session->image, flow->tree);
    return context_filter_matches(filter, flow->context, flow->place);
}
