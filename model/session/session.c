#include "model/session/session.h"

#include "model/pt/trace.h"

static void include_time(Session *session, uint64_t time)
{
    if (time == NO_TIME)
        return;
    session->start_time = session->start_time == NO_TIME ? time : MIN(session->start_time, time);
    session->end_time = MAX(session->end_time, time);
}

// The last block's own packets tell how long it lasts.
static void include_stream_times(Session *session, uint32_t index)
{
    const PtStream *stream = trace_stream(session, index);
    uint64_t first = psb_find_from(stream, 0);
    if (first == NO_OFFSET)
        return;
    include_time(session, trace_psb_time(session, index, first));
    include_time(session, trace_last_time(session, index, psb_find_before(stream, stream->size)));
}

Session *session_open(const char *path, const SessionOptions *options, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->threads = options->threads ? options->threads : g_get_num_processors();
    if (!(session->recording = recording_open(path, error)) ||
        !(session->image = image_new(session->recording, &options->image, error)))
        return NULL;
    session->schedule = schedule_new(session->recording);
    if (!(session->trace = trace_new(session, options->cpu, error)))
        return NULL;
    include_time(session, session->recording->start_time);
    include_time(session, session->recording->end_time);
    for (uint32_t stream = 0; stream < session->recording->streams->len; stream++)
        include_stream_times(session, stream);
    return g_steal_pointer(&session);
}

void session_free(Session *session)
{
    if (!session)
        return;
    trace_free(session->trace, session);
    schedule_free(session->schedule);
    image_free(session->image);
    recording_free(session->recording);
    g_free(session);
}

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

uint64_t session_count_blocks(Session *session)
{
    return trace_all_blocks(session, NULL, NULL)->len;
}

uint64_t session_decoded_blocks(const Session *session)
{
    return session->trace->decoded_blocks;
}
