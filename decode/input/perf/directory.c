#include "decode/input/perf/directory.h"

#include "decode/input/limits.h"

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_data_files(const char *directory)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = directory ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_regex_match_simple("^" PERF_DIRECTORY_HEADER "\\.[0-9]+$", name, G_REGEX_RAW, 0))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool read_data_files(PerfReader *reader, bool big_endian, GError **error)
{
    Recording *recording = reader->recording;
    g_autoptr(GPtrArray) paths = list_data_files(recording->folder);
    if (paths->len == 0)
        return error_fail(error,
                          "%s: its samples are in files named data.N, and none lies beside it; open the "
                          "whole directory that perf record --threads wrote",
                          recording->path);
    if (paths->len > MOST_DATA_FILES)
        return error_fail(error, "%s: more than the limit of %d data files", recording->path,
                          MOST_DATA_FILES);

    for (size_t i = 0; i < paths->len; i++) {
        Bytes records;
        if (!storage_load(recording, paths->pdata[i], &records, error))
            return false;
        records.big_endian = big_endian;
        if (!perf_reader_walk(reader, records, error))
            return false;
    }
    return true;
}

bool perf_directory_read(PerfReader *reader, bool has_data_files, bool big_endian, GError **error)
{
    Recording *recording = reader->recording;
    if (has_data_files && !read_data_files(reader, big_endian, error))
        return false;

    g_autofree char *name = g_path_get_basename(recording->path);
    if (!g_str_equal(name, PERF_DIRECTORY_HEADER))
        return true;

    g_autofree char *kcore_dir = g_build_filename(recording->folder, "kcore_dir", NULL);
    if (g_file_test(kcore_dir, G_FILE_TEST_IS_DIR))
        recording->kcore_dir = storage_string(recording, kcore_dir);

    // The whole directory is the trace, so files "beside the trace" lie one level up.
    if (has_data_files || recording->kcore_dir) {
        g_autofree char *directory = g_canonicalize_filename(recording->folder, NULL);
        g_autofree char *parent = g_path_get_dirname(directory);
        recording->folder = storage_string(recording, parent);
    }
    return true;
}
