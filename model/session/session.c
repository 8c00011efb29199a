#include "model/session/session.h"

static const Event *event_at(const Session *session, uint32_t index)
{
    return &g_array_index(session->recording->events, Event, index);
}

// "cycles" will do for "cycles:u", and "intel_pt" for "intel_pt//u".
static bool is_named(const Event *event, const char *name, bool exactly)
{
    return g_str_has_prefix(event->name, name) && strchr(exactly ? "" : ":/", event->name[strlen(name)]);
}

static bool find_named_source(const Session *session, const char *name, Source *source, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int exactly = 1; exactly >= 0; exactly--) {
        unsigned matches = 0;
        g_string_truncate(names, 0);
        for (uint32_t i = 0; i < session->recording->events->len; i++) {
            const Event *event = event_at(session, i);
            g_string_append_printf(names, "%s%s", i ? ", " : "", event->name);
            if (is_named(event, name, exactly) && matches++ == 0)
                *source = (Source){.is_pt = event->is_pt, .event = i};
        }
        if (matches == 1 || (matches > 1 && exactly))
            return true;
    }
    return error_fail(error, "%s: --event %s names no single event; it has %s", session->recording->path,
                      name, names->len ? names->str : "none");
}

bool session_source(const Session *session, const Selection *selection, Source *source, GError **error)
{
    const Recording *recording = session->recording;
    if (selection->event)
        return find_named_source(session, selection->event, source, error);
    *source = (Source){.is_pt = recording->streams->len > 0};
    for (int needs_branches = 1; needs_branches >= 0 && !source->is_pt; needs_branches--) {
        for (source->event = 0; source->event < recording->events->len; source->event++) {
            const Event *event = event_at(session, source->event);
            if (event->samples > 0 && (!needs_branches || event->branch_entries > 0))
                return true;
        }
    }
    return source->is_pt || error_fail(error, "%s: it holds no trace and no samples", recording->path);
}
