#include "model/open/selection_text.h"

#include "model/pt/span.h"
#include "model/pt/span_find.h"
#include "model/session/context_pattern.h"
#include "model/stacks/hiding.h"
#include "model/text/quantity.h"

#include <inttypes.h>
#include <string.h>

#define MAX_IDS_IN_RANGE 65536 // that one "A-B" may stand for
#define MAX_DESCRIBED_IDS 4

typedef enum {
    OPTION_PID,
    OPTION_TID,
    OPTION_CPU,
    OPTION_TIME,
    OPTION_EXECUTION,
    OPTION_FROM,
    OPTION_TO,
    OPTION_EVENT,
    OPTION_CONTEXT,
    OPTION_HIDE,
    OPTION_COUNT,
} OptionId;

static const SelectionOption options[OPTION_COUNT] = {
    [OPTION_PID] = {"pid", "PIDS", "only these processes, as in 4000,4100", .is_repeatable = true},
    [OPTION_TID] = {"tid", "TIDS", "only these threads", .is_repeatable = true},
    [OPTION_CPU] = {"cpu", "CPUS", "only these CPUs, as in 0,4-7", .is_repeatable = true},
    [OPTION_TIME] = {"time", "FROM,TO",
                     "from one time up to another: perf's timestamps in seconds, or from the start as in "
                     "+0.4ms; either may be left out"},
    [OPTION_EXECUTION] = {"execution", "IDS", "only these executions", .is_repeatable = true},
    [OPTION_FROM] = {"from", "POSITION", "one thread from this instruction on; dump prints positions"},
    [OPTION_TO] = {"to", "POSITION", "one thread up to and including this instruction"},
    [OPTION_EVENT] =
        {"event", "NAME",
         "the source to read (default: PT, else the first event with branch stacks, else the first event)"},
    [OPTION_CONTEXT] = {"context", "PATTERN",
                        "only what ran under these calls, as in 'main;parse'; ^ anchors at the root and "
                        "NAME:LINE names a call site; repeatable",
                        .is_repeatable = true},
    [OPTION_HIDE] = {"hide", "PATTERN",
                     "count these frames for their callers: a binary, a function, a prefix as in 'std::*', "
                     "@system, @kernel, @headers or @inlined; repeatable",
                     .is_repeatable = true},
};

const SelectionOption *selection_options(size_t *count)
{
    *count = OPTION_COUNT;
    return options;
}

// Parses "7" or "4-7". No id may be below `least`.
static bool parse_id_range(char *text, int32_t least, gint64 *first, gint64 *last)
{
    char *dash = *text ? strchr(text + 1, '-') : NULL;
    if (dash)
        *dash = '\0';

    return g_ascii_string_to_signed(text, 10, least, INT32_MAX, first, NULL) &&
           g_ascii_string_to_signed(dash ? dash + 1 : text, 10, *first,
                                    MIN(*first + MAX_IDS_IN_RANGE, INT32_MAX), last, NULL);
}

// Appends each id less `base`. Where the base is 0, NO_ID is allowed too, and selects what has no such id.
static bool parse_ids(GArray *ids, OptionId option, const char *text, int32_t base, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    for (char *rest = copy; rest;) {
        gint64 first, last;
        if (!parse_id_range(g_strstrip(strsep(&rest, ",")), base > 0 ? base : NO_ID, &first, &last))
            return error_usage(error, "--%s takes ids separated by commas, not '%s'", options[option].name,
                               text);
        for (gint64 id = first; id <= last; id++) {
            int32_t stored = (int32_t)(id - base);
            g_array_append_val(ids, stored);
        }
    }
    return true;
}

// Whether the recording has the field that the option selects by.
static bool has_column(const Session *session, OptionId option)
{
    const Recording *recording = session->recording;
    bool only_samples = recording->streams->len == 0 && recording->samples->len > 0;
    switch (option) {
    case OPTION_PID:
        return !only_samples || recording->samples_have_pid;
    case OPTION_TID:
        return !only_samples || recording->samples_have_tid;
    case OPTION_CPU:
        return only_samples ? recording->samples_have_cpu : session->schedule->cpus->len > 0;
    default:
        return only_samples ? recording->samples_have_time : session->start_time != NO_TIME;
    }
}

static bool require_column(const Session *session, OptionId option, GError **error)
{
    if (has_column(session, option))
        return true;

    const char *name = options[option].name;
    if (session->recording->format == FORMAT_PERF_SCRIPT)
        return error_fail(error, "%s has no %s column, which --%s needs; print it with perf script -F +%s",
                          session->recording->path, name, name, name);
    bool can_fix = option == OPTION_CPU && session->recording->format == FORMAT_PERF_DATA &&
                   !session->recording->software;
    return error_fail(error, "%s records no %s, which --%s needs%s", session->recording->path, name, name,
                      can_fix ? "; record with --sample-cpu" : "");
}

// The nanoseconds in the unit that `text` names; 0 if it names no unit.
static uint64_t unit_size(const char *text)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"", 1000000000},  {"s", 1000000000}, {"ms", 1000000}, {"us", 1000},
                 {"\u00b5s", 1000}, {"\u03bcs", 1000}, {"ns", 1}};

    text += strspn(text, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcmp(text, units[i].name) == 0)
            return units[i].ns;
    return 0;
}

// Reads digits with at most one decimal point, in units of `unit` nanoseconds. A fraction of a nanosecond
// rounds up, which selects the same whole nanoseconds at either end of a half-open range.
static bool parse_decimal(const char *text, const char *end, uint64_t unit, uint64_t *ns)
{
    const char *point = memchr(text, '.', (size_t)(end - text));
    __uint128_t value = 0;
    for (const char *digit = text; digit < (point ? point : end) && value < END_OF_TIME; digit++)
        value = value * 10 + (__uint128_t)(unit * (uint8_t)(*digit - '0'));

    bool has_remainder = false;
    for (const char *digit = point ? point + 1 : end; digit < end; digit++) {
        if (*digit == '.')
            return false;
        unit /= 10;
        value += (__uint128_t)(unit * (uint8_t)(*digit - '0'));
        has_remainder |= unit == 0 && *digit != '0';
    }
    value += has_remainder;

    *ns = (uint64_t)value;
    return end - text > (point != NULL) && value < END_OF_TIME;
}

bool selection_parse_time(const Session *session, const char *text, uint64_t *time, GError **error)
{
    bool is_relative = *text == '+';
    const char *number = text + is_relative, *end = number + strspn(number, "0123456789.");
    uint64_t unit = unit_size(end), ns;
    if (unit == 0 || !parse_decimal(number, end, unit, &ns) ||
        !g_uint64_checked_add(&ns, ns, is_relative ? session->start_time : 0))
        return error_usage(error, "'%s' is not a time; give perf's timestamp in seconds, or as in +0.4ms",
                           text);
    if (!is_relative && unit != unit_size("s"))
        return error_usage(error, "'%s' is not a timestamp in seconds; from the start it is +%s", text, text);

    *time = ns;
    return true;
}

bool selection_parse_duration(const char *text, uint64_t *ns)
{
    const char *end = text + strspn(text, "0123456789.");
    uint64_t unit = unit_size(end);
    return unit > 0 && parse_decimal(text, end, unit, ns) && (*end || *ns == 0);
}

static bool parse_time_range(Selection *selection, const Session *session, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, ",", -1);
    if (g_strv_length(ends) != 2)
        return error_usage(error, "--time takes FROM,TO, not '%s'; either may be left out, as in +0.4ms,",
                           text);

    selection->from_time = NO_TIME;
    selection->to_time = END_OF_TIME;
    const char *from = g_strstrip(ends[0]), *to = g_strstrip(ends[1]);
    if (*from && !selection_parse_time(session, from, &selection->from_time, error))
        return false;
    if (*to && !selection_parse_time(session, to, &selection->to_time, error))
        return false;
    if (!require_column(session, OPTION_TIME, error))
        return false;

    if (selection->from_time > selection->to_time)
        return error_usage(error, "--time %s ends before it begins", text);
    return true;
}

static bool parse_pids(Selection *selection, const Session *session, const char *text, Notes *notes,
                       GError **error)
{
    if (!parse_ids(selection->pids, OPTION_PID, text, 0, error))
        return false;

    selection->pids_pick_mappings = !has_column(session, OPTION_PID);
    if (selection->pids_pick_mappings && notes)
        notes_remark(notes,
                     "the samples have no pid, so --pid picks only the mappings and keeps every sample");
    return true;
}

static bool parse_executions(Selection *selection, const Session *session, const char *text, GError **error)
{
    if (!parse_ids(selection->executions, OPTION_EXECUTION, text, 1, error))
        return false;

    for (guint i = 0; i < selection->executions->len; i++) {
        uint32_t index = g_array_index(selection->executions, uint32_t, i);
        if (index >= session->schedule->executions->len)
            return error_fail(error, "%s has no execution %u; ptview executions lists them",
                              session->recording->path, index + 1);
    }
    return true;
}

static bool parse_position(Position *position, Session *session, const char *text, GError **error)
{
    if (!position_parse(text, position))
        return error_usage(error, "'%s' is not a position; ptview dump --instructions prints them", text);

    g_autoptr(HeldSpan) span = span_at(session, *position);
    if (!span || position->step > span->instructions)
        return error_fail(
            error, "%s has no instruction at %s; a position is valid only for the same trace and binaries",
            session->recording->path, text);
    return true;
}

static bool parse_event(Selection *selection, const Session *session, const char *name, GError **error)
{
    g_free(selection->event);
    selection->event = g_strdup(name);
    Source source;
    return session_source(session, selection, &source, error);
}

static bool parse_context(Selection *selection, const char *text, GError **error)
{
    g_autoptr(ContextPattern) pattern = context_pattern_parse(text, error);
    g_ptr_array_add(selection->contexts, g_strdup(text));
    return pattern != NULL;
}

static bool apply(Selection *selection, Session *session, OptionId option, const char *value, Notes *notes,
                  GError **error)
{
    switch (option) {
    case OPTION_PID:
        return parse_pids(selection, session, value, notes, error);
    case OPTION_TID:
        return parse_ids(selection->tids, option, value, 0, error) && require_column(session, option, error);
    case OPTION_CPU:
        return parse_ids(selection->cpus, option, value, 0, error) && require_column(session, option, error);
    case OPTION_TIME:
        return parse_time_range(selection, session, value, error);
    case OPTION_EXECUTION:
        return parse_executions(selection, session, value, error);
    case OPTION_FROM:
        selection->has_from = true;
        return parse_position(&selection->from, session, value, error);
    case OPTION_TO:
        selection->has_to = true;
        return parse_position(&selection->to, session, value, error);
    case OPTION_EVENT:
        return parse_event(selection, session, value, error);
    case OPTION_HIDE:
        g_ptr_array_add(selection->hidden, g_strdup(value));
        return hiding_check_pattern(value, error);
    default:
        return parse_context(selection, value, error);
    }
}

bool selection_parse_option(Selection *selection, Session *session, const char *name, const char *value,
                            Notes *notes, GError **error)
{
    OptionId option = 0;
    while (option < OPTION_COUNT && strcmp(options[option].name, name) != 0)
        option++;
    g_assert(option < OPTION_COUNT);

    // Work on a copy, and swap it in only on success.
    g_autoptr(Selection) changed = selection_copy(selection);
    if (!apply(changed, session, option, value, notes, error))
        return false;
    Selection before = *selection;
    *selection = *changed;
    *changed = before;
    return true;
}

// Joins at most `most` of the ids, each plus `base`. NULL for an empty list.
static char *join_ids(const GArray *ids, int32_t base, guint most)
{
    if (ids->len == 0)
        return NULL;

    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(ids->len, most); i++)
        g_string_append_printf(text, "%s%" PRId32, i > 0 ? "," : "", g_array_index(ids, int32_t, i) + base);
    if (ids->len > most)
        g_string_append_printf(text, " and %u more", ids->len - most);
    return g_string_free(text, false);
}

static char *join_times(const Selection *selection)
{
    bool has_start = selection->from_time != NO_TIME, has_end = selection->to_time != END_OF_TIME;
    if (!has_start && !has_end)
        return NULL;
    return g_strdup_printf("%s,%s", has_start ? quantity_timestamp(selection->from_time).text : "",
                           has_end ? quantity_timestamp(selection->to_time).text : "");
}

// The option's value as text, with lists cut short after `most` ids. NULL if the option is unset, and for
// patterns.
static char *option_value(const Selection *selection, OptionId option, guint most)
{
    switch (option) {
    case OPTION_PID:
        return join_ids(selection->pids, 0, most);
    case OPTION_TID:
        return join_ids(selection->tids, 0, most);
    case OPTION_CPU:
        return join_ids(selection->cpus, 0, most);
    case OPTION_TIME:
        return join_times(selection);
    case OPTION_EXECUTION:
        return join_ids(selection->executions, 1, most);
    case OPTION_FROM:
        return selection->has_from ? position_format(selection->from) : NULL;
    case OPTION_TO:
        return selection->has_to ? position_format(selection->to) : NULL;
    case OPTION_EVENT:
        return g_strdup(selection->event);
    default:
        return NULL;
    }
}

static void append_option(GPtrArray *words, OptionId option, char *value)
{
    if (!value)
        return;
    g_ptr_array_add(words, g_strconcat("--", options[option].name, NULL));
    g_ptr_array_add(words, value);
}

void selection_append_arguments(const Selection *selection, GPtrArray *words)
{
    for (OptionId option = 0; option < OPTION_COUNT; option++)
        append_option(words, option, option_value(selection, option, G_MAXUINT));
    for (guint i = 0; i < selection->contexts->len; i++)
        append_option(words, OPTION_CONTEXT, g_strdup(selection->contexts->pdata[i]));
    for (guint i = 0; i < selection->hidden->len; i++)
        append_option(words, OPTION_HIDE, g_strdup(selection->hidden->pdata[i]));
}

static char *describe_time(uint64_t time, uint64_t start)
{
    if (time < start)
        return g_strdup(quantity_timestamp(time).text);
    return g_strconcat("+", quantity_duration(time - start).text, NULL);
}

static char *describe_times(const Selection *selection, uint64_t start)
{
    g_autofree char *from = describe_time(selection->from_time, start);
    g_autofree char *to = describe_time(selection->to_time, start);
    if (selection->from_time == NO_TIME)
        return g_strconcat("until ", to, NULL);
    if (selection->to_time == END_OF_TIME)
        return g_strconcat("from ", from, NULL);
    if (strcmp(from, to) == 0)
        return g_strconcat(quantity_duration(selection->to_time - selection->from_time).text, " at ", from,
                           NULL);
    return g_strconcat(from, " to ", to, NULL);
}

// Describes a single pattern by its last two names.
static char *describe_contexts(const GPtrArray *contexts)
{
    if (contexts->len > 1)
        return g_strdup(quantity_of(contexts->len, "context").text);
    const char *pattern = contexts->pdata[0], *last = strrchr(pattern, ';');
    const char *tail = last ? memrchr(pattern, ';', (size_t)(last - pattern)) : NULL;
    return g_strconcat("context ", tail ? "..." : "", tail ? tail : pattern, NULL);
}

char *selection_describe(const Selection *selection, const Session *session, const char *separator)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (OptionId option = 0; option < OPTION_COUNT; option++) {
        g_autofree char *value = option_value(selection, option, MAX_DESCRIBED_IDS);
        if (!value)
            continue;
        if (option == OPTION_TIME)
            g_ptr_array_add(parts, describe_times(selection, session->start_time));
        else
            g_ptr_array_add(parts, g_strconcat(options[option].name, " ", value, NULL));
    }

    if (selection->contexts->len > 0)
        g_ptr_array_add(parts, describe_contexts(selection->contexts));
    g_ptr_array_add(parts, NULL);
    return g_strjoinv(separator, (char **)parts->pdata);
}
