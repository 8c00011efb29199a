#include "model/overview/info.h"

#include "decode/sorted.h"
#include "model/overview/thread_rows.h"
#include "model/pt/trace.h"
#include "model/text/quantity.h"

#include <string.h>

G_GNUC_PRINTF(3, 4) static void add_fact(Info *info, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    InfoFact fact = {.label = label, .text = g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(info->facts, fact);
}

// Adds a part to a list that commas separate, unless it is NULL or empty.
static void add_part(GString *list, const char *prefix, const char *part)
{
    if (part && *part)
        g_string_append_printf(list, "%s%s%s", list->len > 0 ? ", " : "", prefix, part);
}

// Adds the list as a fact, unless it is empty, and empties it for the next.
static void add_list(Info *info, const char *label, GString *list)
{
    if (list->len > 0)
        add_fact(info, label, "%s", list->str);
    g_string_truncate(list, 0);
}

static void add_origin(Info *info, const Recording *recording)
{
    add_fact(info, "Trace", "%s (%s, %s)", recording->path, recording_format_name(recording->format),
             quantity_bytes(recording->size).text);

    g_autoptr(GString) list = g_string_new(NULL);
    add_part(list, "", recording->host);
    add_part(list, "", recording->arch);
    add_part(list, "Linux ", recording->kernel_release);
    add_part(list, "perf ", recording->perf_version);
    add_list(info, "Recorded on", list);

    const CpuModel *cpu = &recording->pt.cpu;
    g_autofree char *model =
        cpu->known ? g_strdup_printf("%u/%u/%u", cpu->family, cpu->model, cpu->stepping) : NULL;
    add_part(list, "", recording->cpu_name);
    add_part(list, "model ", model);
    add_list(info, "Processor", list);

    add_part(list, "", recording->command_line);
    add_list(info, "Command", list);
}

// The threads that `threads --no-decode` lists, without the row for flow that nobody owns.
static uint64_t count_threads(const Schedule *schedule)
{
    uint64_t count = 0;
    int32_t counted = NO_ID;
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const Thread *thread = schedule_thread(schedule, i);
        if (thread->tid != NO_ID && thread->tid != counted && thread_has_data(schedule, NULL, i)) {
            counted = thread->tid;
            count++;
        }
    }
    return count;
}

static void add_time_and_schedule(Info *info, const Session *session)
{
    if (session->start_time == NO_TIME)
        add_fact(info, "Time", "not recorded");
    else
        add_fact(info, "Time", "%s, from %s to %s",
                 quantity_duration(session->end_time - session->start_time).text,
                 quantity_timestamp(session->start_time).text, quantity_timestamp(session->end_time).text);

    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t threads = count_threads(session->schedule), cpus = session->schedule->cpus->len;
    uint64_t switches = session->recording->switches->len;
    add_part(list, "", threads > 0 ? quantity_of(threads, "thread").text : "no threads named");
    add_part(list, "", cpus > 0 ? quantity_of(cpus, "CPU").text : NULL);
    add_part(list, "", switches > 0 ? quantity_of(switches, "switch record").text : "no switch records");
    add_list(info, "Schedule", list);
}

static const char *buffer_kind(const PtStream *stream)
{
    if (stream->cpu != NO_ID)
        return "per-CPU buffer";
    return stream->tid != NO_ID ? "per-thread buffer" : "buffer";
}

static const char *traced_code(const PtConfig *pt)
{
    if (pt->lacks_tnt)
        return "no conditional branches (notnt)";
    if (!pt->has_flow)
        return "no branches";
    return pt->traces_kernel ? "with kernel code" : "user code";
}

static void add_pt(Info *info, const Recording *recording)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < recording->streams->len; i++)
        bytes += g_array_index(recording->streams, PtStream, i).size;
    const char *buffer = buffer_kind(&g_array_index(recording->streams, PtStream, 0));
    add_fact(info, "Intel PT", "%s in %s, %s", quantity_bytes(bytes).text,
             quantity_of(recording->streams->len, buffer).text,
             quantity_of(info->psb_blocks, "PSB block").text);

    const PtConfig *pt = &recording->pt;
    g_autoptr(GString) list = g_string_new(NULL);
    add_part(list, "", traced_code(pt));
    add_part(list, "", pt->has_tsc ? "TSC" : NULL);
    add_part(list, "", pt->has_mtc ? "MTC" : NULL);
    add_part(list, "", pt->has_cyc ? "CYC" : NULL);
    add_part(list, "address filter: ", pt->address_filter);
    add_list(info, "PT settings", list);
}

static void add_software(Info *info, const SoftwareFacts *software)
{
    add_fact(info, "Clock", "read about every %s%s; %s", quantity_duration(software->clock_step).text,
             software->times_calls ? ", and at every call and return" : "",
             software->knows_switches ? "the kernel's switches" : "time off the CPU is estimated");
    add_fact(info, "Engine", "software: code ran slower than native, while sleeps and I/O did not");
    add_fact(info, "Pauses", "%s in the recorder, which the durations of calls leave out",
             quantity_duration(software_total_paused(software)).text);
    if (software->lacks_start)
        add_fact(info, "Kept", "only the end of the run, because of --last");
}

static const char *branch_entry_kind(const Event *event)
{
    if (event->branches_are_stack)
        return "call-stack LBR entries";
    return event->branches_filtered ? "filtered branch entries" : "branch entries";
}

static void add_event(Info *info, const Event *event)
{
    if (!event->is_combined) {
        info->samples += event->samples;
        info->branch_entries += event->branch_entries;
    }

    g_autoptr(GString) list = g_string_new(NULL);
    add_part(list, "", event->is_combined ? "all kinds of core together" : NULL);
    add_part(list, "", event->is_pt ? "Intel PT" : NULL);
    if (!event->is_pt || event->samples > 0)
        add_part(list, "", event->samples > 0 ? quantity_of(event->samples, "sample").text : "no samples");
    if (event->samples > 0 && event->has_branches) {
        add_part(list, "", quantity_count(event->branch_entries).text);
        g_string_append_printf(list, " %s", branch_entry_kind(event));
    }

    add_part(list, "", event->samples > 0 && event->has_callchain ? "call chains" : NULL);
    add_fact(info, "Event", "%s: %s", event->name, list->str);
}

static void add_detail(GArray *details, const char *label, const char *text)
{
    BinaryDetail detail = {.label = label, .text = text};
    if (text)
        g_array_append_val(details, detail);
}

GArray *info_binary_details(const BinaryInfo *binary)
{
    GArray *details = g_array_new(false, false, sizeof(BinaryDetail));
    add_detail(details, "build id", binary->build_id);
    if (g_strcmp0(binary->found_at, binary->path) != 0)
        add_detail(details, "found at", binary->found_at);
    for (guint i = 0; binary->status != BINARY_FOUND && i < binary->tried->len; i++)
        add_detail(details, "tried", binary->tried->pdata[i]);
    add_detail(details, "to fix", binary->remedy);
    return details;
}

bool info_is_module(const BinaryInfo *binary)
{
    return binary->kind == BINARY_KERNEL && strstr(binary->name, ".ko") != NULL;
}

// What users care about most comes first.
typedef enum {
    RANK_EXECUTABLE,
    RANK_LIBRARY,
    RANK_VDSO,
    RANK_KERNEL,
    RANK_MODULE,
} BinaryRank;

static BinaryRank rank(const BinaryInfo *binary)
{
    if (binary->kind == BINARY_KERNEL)
        return info_is_module(binary) ? RANK_MODULE : RANK_KERNEL;
    if (binary->is_main || binary->was_given)
        return RANK_EXECUTABLE;
    return binary->kind == BINARY_VDSO ? RANK_VDSO : RANK_LIBRARY;
}

static int by_interest(const void *a, const void *b)
{
    const BinaryInfo *one = *(const BinaryInfo *const *)a, *other = *(const BinaryInfo *const *)b;
    if (rank(one) != rank(other))
        return sorted_compare(rank(one), rank(other));

    int order = strcmp(one->path, other->path);
    return order != 0 ? order : sorted_compare(one->id, other->id);
}

static GPtrArray *list_binaries(const Image *image)
{
    GPtrArray *binaries = g_ptr_array_new();
    for (size_t id = 0; id < image_binary_count(image); id++) {
        const BinaryInfo *binary = binary_info(image_binary(image, (BinaryId)id));
        if (binary->kind != BINARY_UNMAPPED && binary->kind != BINARY_ANONYMOUS)
            g_ptr_array_add(binaries, (BinaryInfo *)binary);
    }
    g_ptr_array_sort(binaries, by_interest);
    return binaries;
}

static void fact_clear(void *fact)
{
    g_free(((InfoFact *)fact)->text);
}

Info *info_collect(Session *session, Progress *progress, GError **error)
{
    const GArray *blocks = trace_all_blocks(session, progress, error);
    if (!blocks)
        return NULL;

    progress_begin(progress, "finding code", 0);
    const Recording *recording = session->recording;
    Info *info = g_new0(Info, 1);
    info->facts = g_array_new(false, false, sizeof(InfoFact));
    g_array_set_clear_func(info->facts, fact_clear);
    info->psb_blocks = blocks->len;

    add_origin(info, recording);
    add_time_and_schedule(info, session);
    if (recording->streams->len > 0)
        add_pt(info, recording);
    if (recording->software)
        add_software(info, recording->software);
    for (guint i = 0; i < recording->events->len; i++)
        add_event(info, &g_array_index(recording->events, Event, i));

    info->binaries = list_binaries(session->image);
    info->notes = notes_new();
    notes_merge(info->notes, recording->notes);
    session_note_other_sources(session, NULL, info->notes);
    image_add_notes(session->image, info->notes);
    return info;
}

void info_free(Info *info)
{
    if (!info)
        return;
    g_array_unref(info->facts);
    g_ptr_array_unref(info->binaries);
    notes_free(info->notes);
    g_free(info);
}

static const char *kind_of_trace(const Recording *recording)
{
    if (recording->streams->len > 0)
        return "PT";
    for (guint i = 0; i < recording->events->len; i++)
        if (g_array_index(recording->events, Event, i).branch_entries > 0)
            return "LBR";
    return recording->samples->len > 0 ? "samples" : "no samples";
}

char *info_headline(const Session *session, const char *separator)
{
    GString *text = g_string_new(kind_of_trace(session->recording));
    uint64_t cpus = session->schedule->cpus->len, threads = count_threads(session->schedule);

    if (cpus > 0)
        g_string_append_printf(text, "%s%s", separator, quantity_of(cpus, "CPU").text);
    if (threads > 0)
        g_string_append_printf(text, "%s%s", separator, quantity_of(threads, "thread").text);
    if (session->end_time > session->start_time)
        g_string_append_printf(text, "%s%s", separator,
                               quantity_duration(session->end_time - session->start_time).text);
    return g_string_free(text, false);
}
