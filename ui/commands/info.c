// `info`: what the recording contains, and which of its binaries were found.
#include "model/overview/info.h"
#include "model/text/escape.h"
#include "model/text/quantity.h"
#include "ui/cli/output.h"
#include "ui/cli/wrap.h"
#include "ui/commands/commands.h"

#include <inttypes.h>

#define LABEL_WIDTH 12

// A line of two columns. The text is escaped here.
static void append_line(GString *out, const char *label, const char *prefix, const char *text)
{
    g_string_append_printf(out, "%-*s %s", LABEL_WIDTH, label, prefix);
    escape_append(out, text);
    g_string_append_c(out, '\n');
}

static void append_binary(GString *out, const BinaryInfo *binary)
{
    append_line(out, binary_status_name(binary->status), "", binary->path);

    g_autoptr(GArray) details = info_binary_details(binary);
    for (guint i = 0; i < details->len; i++) {
        const BinaryDetail *detail = &g_array_index(details, BinaryDetail, i);
        bool repeats = i > 0 && g_str_equal(detail[-1].label, detail->label);
        g_autofree char *label = g_strdup_printf("  %-10s", repeats ? "" : detail->label);
        append_line(out, "", label, detail->text);
    }
}

// A recording maps every loaded kernel module. The missing modules that were not searched for share one
// entry.
static void append_binaries(GString *out, const GPtrArray *binaries)
{
    g_autoptr(GString) modules = g_string_new(NULL);
    const char *remedy = NULL;
    uint64_t count = 0;
    for (guint i = 0; i < binaries->len; i++) {
        const BinaryInfo *binary = binaries->pdata[i];
        if (info_is_module(binary) && binary->status == BINARY_MISSING && binary->tried->len == 0) {
            if (count > 0)
                g_string_append(modules, ", ");
            escape_append(modules, binary->name);
            count++;
            remedy = binary->remedy;
        } else {
            append_binary(out, binary);
        }
    }
    if (count == 0)
        return;

    append_line(out, binary_status_name(BINARY_MISSING), "", quantity_of(count, "kernel module").text);
    g_string_append_printf(out, "%*s", LABEL_WIDTH + 3, "");
    wrap_append(out, modules->str, LABEL_WIDTH + 3);
    append_line(out, "", "  to fix    ", remedy);
}

static void append_text(GString *out, const Info *info)
{
    for (guint i = 0; i < info->facts->len; i++) {
        const InfoFact *fact = &g_array_index(info->facts, InfoFact, i);
        append_line(out, fact->label, "", fact->text);
    }

    guint found = 0;
    for (guint i = 0; i < info->binaries->len; i++)
        found += ((const BinaryInfo *)info->binaries->pdata[i])->status == BINARY_FOUND;
    g_autofree char *counts = g_strdup_printf("%u of %u found", found, info->binaries->len);
    append_line(out, "Binaries", "", info->binaries->len > 0 ? counts : "none mapped");

    if (info->binaries->len > 0)
        g_string_append_c(out, '\n');
    append_binaries(out, info->binaries);
}

// Appends a JSON member whose value is a string or null, after the punctuation in `before`.
static void append_member(GString *out, const char *before, const char *key, const char *text)
{
    g_string_append_printf(out, "%s\"%s\": ", before, key);
    escape_append_json(out, text);
}

static void append_json_binary(GString *out, const BinaryInfo *binary)
{
    append_member(out, "{", "path", binary->path);
    append_member(out, ", ", "build_id", binary->build_id);
    append_member(out, ", ", "status", binary_status_name(binary->status));
    append_member(out, ", ", "found_at", binary->found_at);
    append_member(out, ", ", "remedy", binary->remedy);
    g_string_append(out, ", \"tried\": [");
    for (guint i = 0; i < binary->tried->len; i++)
        escape_append_json(g_string_append(out, i > 0 ? ", " : ""), binary->tried->pdata[i]);
    g_string_append(out, "]}");
}

static void append_json_time(GString *out, const char *key, uint64_t time)
{
    if (time == NO_TIME)
        append_member(out, ", ", key, NULL);
    else
        g_string_append_printf(out, ", \"%s\": %" PRIu64, key, time);
}

static void append_json(GString *out, const Info *info, const Session *session)
{
    const Recording *recording = session->recording;
    append_member(out, "{", "format", recording_format_name(recording->format));
    g_string_append_printf(
        out, ", \"samples\": %" PRIu64 ", \"branch_entries\": %" PRIu64 ", \"psb_blocks\": %" PRIu64,
        info->samples, info->branch_entries, info->psb_blocks);
    append_json_time(out, "start_ns", session->start_time);
    append_json_time(out, "end_ns", session->end_time);

    g_string_append(out, ",\n\"events\": [");
    for (guint i = 0; i < recording->events->len; i++) {
        const Event *event = &g_array_index(recording->events, Event, i);
        if (event->is_combined)
            continue;
        append_member(out, i > 0 ? ",\n{" : "\n{", "name", event->name);
        g_string_append_printf(out, ", \"samples\": %" PRIu64 ", \"branch_entries\": %" PRIu64 "}",
                               event->samples, event->branch_entries);
    }

    g_string_append(out, "\n],\n\"binaries\": [");
    for (guint i = 0; i < info->binaries->len; i++)
        append_json_binary(g_string_append(out, i > 0 ? ",\n" : "\n"), info->binaries->pdata[i]);
    g_string_append(out, "\n]}\n");
}

static bool run(const Request *request, GError **error)
{
    g_autoptr(Info) info = info_collect(request->session, request->progress, error);
    if (!info)
        return false;

    g_autoptr(GString) out = g_string_new(NULL);
    if (request->json)
        append_json(out, info, request->session);
    else
        append_text(out, info);
    return output_finish(out, error);
}

const Command info_command = {
    .name = "info",
    .summary = "what the file contains and which binaries were found",
    .details =
        "Shows what the trace contains, and each binary as found, missing or mismatched, with where ptview "
        "looked and the option that fixes it. Decodes no flow, and always describes the whole file.",
    .has_json = true,
    .run = run,
};
