#include "decode/input/open/open.h"

#include "decode/input/bundle/bundle.h"
#include "decode/input/core_kinds.h"
#include "decode/input/limits.h"
#include "decode/input/perf/directory.h"
#include "decode/input/perf/file.h"
#include "decode/input/pt_stream.h"
#include "decode/input/script/script.h"
#include "decode/input/text.h"
#include "decode/sorted.h"

#define TEXT_TEST_SIZE (64 << 10) // so many bytes without a NUL or a PSB make a file text

static bool has_psb_within(Bytes content, size_t size)
{
    content = bytes_slice(content, 0, MIN(bytes_left(&content), size));
    return pt_skip_to_psb(&content);
}

static bool is_text(Bytes content)
{
    return !memchr(content.at, 0, MIN(bytes_left(&content), TEXT_TEST_SIZE)) &&
           !has_psb_within(content, TEXT_TEST_SIZE);
}

static bool is_json(Bytes text)
{
    while (bytes_left(&text) > 0) {
        Bytes line = text_trim(bytes_split(&text, '\n'));
        if (bytes_left(&line) > 0 && !text_accept(&line, "//"))
            return text_accept(&line, "{") || text_accept(&line, "/*");
    }
    return false;
}

static bool read_text(Recording *recording, Bytes text, GError **error)
{
    text_accept(&text, "\xef\xbb\xbf"); // a byte order mark
    if (is_json(text))
        return bundle_read(recording, text, error);
    return script_read(recording, text, error);
}

// Describes a file of a known kind that is not a trace, or gives NULL. Such a file may contain the bytes of a
// PSB, and must not pass for raw PT.
static const char *foreign_kind(Bytes content)
{
    static const char compressed[] = "a compressed file; unpack it first, or pipe it to `ptview -`";
    static const char utf16[] = "UTF-16 text; save it as UTF-8";
    static const struct {
        size_t offset;
        const char *magic, *kind;
    } kinds[] = {
        {0, "\177ELF", "a program; give the trace, and name the program with --binary"},
        {0, "PERFFILE", "in the format of perf before 3.4, which cannot be read"},
        {0, "\x1f\x8b\x08", compressed},
        {0, "\x28\xb5\x2f\xfd", compressed},
        {0, "\3757zXZ", compressed},
        {0, "BZh9", compressed},
        {0, "PK\3\4", "a zip archive; unpack it first"},
        {257, "ustar", "a tar archive; unpack it first"},
        {0, "\xff\xfe", utf16},
        {0, "\xfe\xff", utf16},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        Bytes magic = bytes_slice(content, kinds[i].offset, strlen(kinds[i].magic));
        // The two bytes of UTF-16's mark are too weak a sign to overrule a PSB.
        if (text_equals(magic, kinds[i].magic) &&
            !(kinds[i].kind == utf16 && has_psb_within(content, MOST_BYTES_BEFORE_PSB)))
            return kinds[i].kind;
    }
    return NULL;
}

static bool read_raw(Recording *recording, Bytes content, GError **error)
{
    recording->format = FORMAT_RAW;
    pt_assume_settings(recording);
    PtStream *stream = pt_stream_add(recording, NO_ID, NO_ID, NO_ID, error);
    if (!stream)
        return false;
    pt_stream_append(stream, content, 0, false);
    return true;
}

static bool read_content(Recording *recording, Bytes content, GError **error)
{
    if (bytes_left(&content) == 0)
        return error_fail(error, "%s: the file is empty", recording->path);
    if (perf_file_recognise(content))
        return perf_file_read(recording, content, error);
    if (is_text(content))
        return read_text(recording, content, error);

    const char *kind = foreign_kind(content);
    if (kind)
        return error_fail(error, "%s: not a trace: it is %s", recording->path, kind);
    if (has_psb_within(content, MOST_BYTES_BEFORE_PSB))
        return read_raw(recording, content, error);
    return error_fail(error,
                      "%s: not a trace: expected perf.data, perf script text, an LLDB bundle or raw Intel PT",
                      recording->path);
}

Recording *recording_from_bytes(const char *path, GBytes *content, GError **error)
{
    g_autoptr(Recording) recording = recording_new(path);
    if (!read_content(recording, storage_keep_file(recording, path, content), error))
        return NULL;

    core_kinds_combine_events(recording);
    sorted_order_runs(recording->changes);
    sorted_order_runs(recording->switches);
    sorted_order_runs(recording->samples);
    if (recording->kernel_symbols)
        sorted_order_runs(recording->kernel_symbols);
    if (recording->patches)
        sorted_order_runs(recording->patches);
    return g_steal_pointer(&recording);
}

static Recording *open_file(const char *path, GError **error)
{
    g_autoptr(GBytes) content = storage_map(path, error);
    return content ? recording_from_bytes(path, content, error) : NULL;
}

static Recording *open_directory(const char *path, GError **error)
{
    const char *const main_files[] = {BUNDLE_DESCRIPTION, PERF_DIRECTORY_HEADER};
    for (size_t i = 0; i < G_N_ELEMENTS(main_files); i++) {
        g_autofree char *file = g_build_filename(path, main_files[i], NULL);
        if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
            continue;
        Recording *recording = open_file(file, error);
        if (recording)
            recording->path = storage_string(recording, path);
        return recording;
    }
    error_fail(error, "%s: not a trace: the directory has neither perf's `data` file nor LLDB's `trace.json`",
               path);
    return NULL;
}

Recording *recording_open(const char *path, GError **error)
{
    if (!g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR))
        return open_directory(path, error);
    return open_file(path, error);
}
