#include "model/session/session.h"

#include "model/text/quantity.h"

static const Event *event_at(const Session *session, uint32_t index)
{
    return &g_array_index(session->recording->events, Event, index);
}

// Unless `exactly`, "cycles" also names "cycles:u", and "intel_pt" names "intel_pt//u".
static bool is_named(const Event *event, const char *name, bool exactly)
{
    if (!g_str_has_prefix(event->name, name))
        return false;
    char next = event->name[strlen(name)];
    return next == '\0' || (!exactly && (next == ':' || next == '/'));
}

// Whether a combined event has taken over the name, which the kinds of core share.
static bool is_shadowed(const Session *session, const Event *event)
{
    return event->part_of && g_str_equal(event->name, event_at(session, event->part_of)->name);
}

// Returns how many events have the name, and sets `source` to the first of them.
static unsigned count_named(const Session *session, const char *name, bool exactly, Source *source)
{
    unsigned matches = 0;
    for (uint32_t i = 0; i < session->recording->events->len; i++) {
        const Event *event = event_at(session, i);
        if (!is_named(event, name, exactly) || is_shadowed(session, event))
            continue;
        if (matches == 0)
            *source = (Source){.is_pt = event->is_pt, .event = i};
        matches++;
    }
    return matches;
}

static bool find_named_source(const Session *session, const char *name, Source *source, GError **error)
{
    if (count_named(session, name, true, source) > 0 || count_named(session, name, false, source) == 1)
        return true;

    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < session->recording->events->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", event_at(session, i)->name);
    return error_fail(error, "%s: --event %s names no single event; it has %s", session->recording->path,
                      name, names->len ? names->str : "none");
}

static bool find_sampled_source(const Session *session, bool needs_branches, Source *source)
{
    for (uint32_t i = 0; i < session->recording->events->len; i++) {
        const Event *event = event_at(session, i);
        if (event->samples > 0 && (!needs_branches || event->branch_entries > 0)) {
            source->event = event->part_of ? event->part_of : i;
            return true;
        }
    }
    return false;
}

bool session_source(const Session *session, const Selection *selection, Source *source, GError **error)
{
    const Recording *recording = session->recording;
    if (selection->event)
        return find_named_source(session, selection->event, source, error);

    *source = (Source){.is_pt = recording->streams->len > 0};
    if (source->is_pt || find_sampled_source(session, true, source) ||
        find_sampled_source(session, false, source))
        return true;
    return error_fail(error, "%s: it contains no trace and no samples", recording->path);
}

void session_note_other_sources(const Session *session, const Selection *selection, Notes *notes)
{
    g_autoptr(Selection) everything = selection_new();
    Source source;
    if ((selection && selection->event) || !session_source(session, everything, &source, NULL))
        return;

    const char *shown = source.is_pt ? "Intel PT" : event_at(session, source.event)->name;
    for (uint32_t i = 0; i < session->recording->events->len; i++) {
        const Event *event = event_at(session, i);
        if (event->samples > 0 && !event->part_of && (source.is_pt || i != source.event))
            notes_remark(notes, "the default source, %s, leaves out %s of %s; to read them, use --event '%s'",
                         shown, quantity_of(event->samples, "sample").text, event->name, event->name);
    }
}

uint64_t session_time_in_recorder(const Session *session, uint32_t thread, uint64_t from, uint64_t to)
{
    const SoftwareFacts *facts = session->recording->software;
    if (!facts || from >= to)
        return 0;
    return software_time_paused(software_pauses(facts, schedule_thread(session->schedule, thread)->tid), from,
                                to);
}
