#include "decode/input/recording.h"

static void stream_clear(void *stream)
{
    g_array_unref(((PtStream *)stream)->pieces);
}

Recording *recording_new(const char *path)
{
    Recording *recording = g_new0(Recording, 1);
    recording->storage = g_new0(RecordingStorage, 1);
    recording->storage->contents = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    recording->storage->strings = g_string_chunk_new(4096);

    recording->files = g_ptr_array_new();
    recording->events = g_array_new(false, false, sizeof(Event));
    recording->changes = g_array_new(false, false, sizeof(TaskChange));
    recording->switches = g_array_new(false, false, sizeof(Switch));
    recording->samples = g_array_new(false, false, sizeof(SampleRef));
    recording->streams = g_array_new(false, false, sizeof(PtStream));
    g_array_set_clear_func(recording->streams, stream_clear);
    recording->notes = notes_new();
    recording->is_x86 = true;

    bool is_standard_input = g_str_equal(path, "-");
    g_autofree char *directory = g_path_get_dirname(path);
    GStringChunk *strings = recording->storage->strings;
    recording->path = g_string_chunk_insert(strings, is_standard_input ? "standard input" : path);
    recording->folder = is_standard_input ? NULL : g_string_chunk_insert(strings, directory);
    return recording;
}

void recording_free(Recording *recording)
{
    if (!recording)
        return;

    if (recording->storage->reader)
        recording->storage->free_reader(recording->storage->reader);
    g_ptr_array_unref(recording->storage->contents);
    g_string_chunk_free(recording->storage->strings);
    g_free(recording->storage);

    g_ptr_array_unref(recording->files);
    g_array_unref(recording->events);
    g_array_unref(recording->changes);
    g_array_unref(recording->switches);
    g_array_unref(recording->samples);
    g_clear_pointer(&recording->kernel_symbols, g_array_unref);
    g_clear_pointer(&recording->patches, g_array_unref);
    g_array_unref(recording->streams);
    software_facts_free(recording->software);
    notes_free(recording->notes);
    g_free(recording);
}

const char *recording_format_name(RecordingFormat format)
{
    static const char *const names[] = {
        [FORMAT_PERF_DATA] = "perf.data",
        [FORMAT_PERF_SCRIPT] = "perf-script",
        [FORMAT_LLDB_BUNDLE] = "lldb-bundle",
        [FORMAT_RAW] = "raw",
    };
    return names[format];
}

void sample_clear(Sample *sample)
{
    g_free(sample->frames);
    g_free(sample->branches);
    *sample = (Sample){0};
}

void recording_read_sample(const Recording *recording, const SampleRef *ref, Sample *sample)
{
    sample->ip = sample->period = 0;
    sample->frame_count = sample->branch_count = 0;
    sample->repeat = 1;
    sample->is_damaged = false;
    recording->storage->read_sample(recording->storage->reader, ref, sample);
}

uint64_t recording_sample_map_time(const Recording *recording, const SampleRef *ref)
{
    if (recording->format == FORMAT_PERF_SCRIPT && !recording->samples_have_time)
        return ref->location + 1;
    return ref->time;
}
