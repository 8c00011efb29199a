#include "tests/support/recording_checks.h"

#include "decode/input/open/open.h"

#include <inttypes.h>

Recording *open_bytes(GBytes *content)
{
    g_autoptr(GError) error = NULL;
    Recording *recording = recording_from_bytes("some.trace", content, &error);
    g_assert_no_error(error);
    return recording;
}

void assert_refused(GBytes *content, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(recording_from_bytes("some.trace", content, &error));
    g_assert_error(error, PTVIEW_ERROR, ERROR_FAILED);
    if (!g_str_has_prefix(error->message, "some.trace: ") || strchr(error->message, '\n') ||
        !g_regex_match_simple(pattern, error->message, 0, 0))
        g_error("'%s' is not one line that names the file and matches '%s'", error->message, pattern);
}

uint64_t note_count(const Recording *recording, const char *pattern)
{
    for (size_t i = 0; i < notes_length(recording->notes); i++)
        if (g_regex_match_simple(pattern, notes_at(recording->notes, i)->cause, 0, 0))
            return notes_at(recording->notes, i)->count;
    g_error("no note matches '%s'", pattern);
}

void assert_samples(const Recording *recording, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(Sample) sample = {0};
    for (size_t i = 0; i < recording->samples->len; i++) {
        recording_read_sample(recording, &g_array_index(recording->samples, SampleRef, i), &sample);
        g_string_append_printf(text, "%" PRIx64 " [", sample.ip);
        for (size_t j = 0; j < sample.frame_count; j++)
            g_string_append_printf(text, "%s%" PRIx64, j > 0 ? " " : "", sample.frames[j]);
        g_string_append_c(text, ']');
        for (size_t j = 0; j < sample.branch_count; j++)
            g_string_append_printf(text, " %" PRIx64 ">%" PRIx64, sample.branches[j].from,
                                   sample.branches[j].to);
        g_string_append_c(text, '\n');
    }
    g_assert_cmpstr(text->str, ==, expected);
}
