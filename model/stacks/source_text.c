#include "model/stacks/source_text.h"

#include "decode/regular_file.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    SourceText text;
    char *contents;
} SourceFile;

struct SourceTexts {
    const Image *image;
    GMutex lock;
    GHashTable *entries; // from "BINARY FILE" to a SourceFile, or to NULL when the file was not found
};

static SourceFile *entry_new(const char *path)
{
    size_t size;
    char *contents = regular_file_read(path, &size, NULL);
    if (!contents)
        return NULL;

    // The lines are cut in place, by ending each with a NUL.
    GPtrArray *lines = g_ptr_array_new();
    char *line = contents + (g_str_has_prefix(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (line < contents + size) {
        char *end = memchr(line, '\n', (size_t)(contents + size - line));
        if (!end)
            end = contents + size;
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        g_ptr_array_add(lines, line);
        line = end + 1;
    }

    SourceFile *entry = g_new(SourceFile, 1);
    *entry = (SourceFile){.text = {.path = g_strdup(path), .line_count = lines->len}, .contents = contents};
    entry->text.lines = (const char **)g_ptr_array_free(lines, false);
    return entry;
}

static void entry_free(void *data)
{
    SourceFile *entry = data;
    if (!entry)
        return;
    g_free((void *)entry->text.path);
    g_free((void *)entry->text.lines);
    g_free(entry->contents);
    g_free(entry);
}

SourceTexts *source_texts_new(const Image *image)
{
    SourceTexts *texts = g_new0(SourceTexts, 1);
    texts->image = image;
    g_mutex_init(&texts->lock);
    texts->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    return texts;
}

void source_texts_free(SourceTexts *texts)
{
    if (!texts)
        return;
    g_hash_table_unref(texts->entries);
    g_mutex_clear(&texts->lock);
    g_free(texts);
}

static SourceFile *find_under(const char *directory, const char *file)
{
    if (!directory)
        return NULL;
    g_autofree char *path = g_build_filename(directory, file, NULL);
    return entry_new(path);
}

static SourceFile *find(const Image *image, BinaryId binary, const char *file)
{
    SourceFile *entry = find_under(image_symfs(image), file);
    if (!entry)
        entry = entry_new(file);

    const char *found_at = binary_info(image_binary(image, binary))->found_at;
    g_autofree char *binary_directory = found_at ? g_path_get_dirname(found_at) : NULL;
    for (const char *tail = file; !entry && tail && *tail; tail = strchr(tail + 1, '/')) {
        entry = find_under(binary_directory, tail);
        if (!entry)
            entry = find_under(image_recording(image)->folder, tail);
    }
    if (entry)
        return entry;

    g_autofree char *downloaded = binary_download_source(image_binary(image, binary), file);
    return downloaded ? entry_new(downloaded) : NULL;
}

const SourceText *source_text(SourceTexts *texts, BinaryId binary, const char *file)
{
    if (!file)
        return NULL;

    g_autofree char *key = g_strdup_printf("%u %s", binary, file);
    SourceFile *entry;
    g_mutex_lock(&texts->lock);
    if (!g_hash_table_lookup_extended(texts->entries, key, NULL, (void **)&entry)) {
        entry = find(texts->image, binary, file);
        g_hash_table_insert(texts->entries, g_steal_pointer(&key), entry);
    }
    g_mutex_unlock(&texts->lock);
    return entry ? &entry->text : NULL;
}

const char *source_text_line(const SourceText *text, uint32_t line)
{
    return text && line && line <= text->line_count ? text->lines[line - 1] : NULL;
}
