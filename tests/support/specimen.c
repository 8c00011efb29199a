#include "tests/support/specimen.h"

#include "decode/elf/elf_file.h"

#include <unistd.h>

Scene *scene_new(void)
{
    Scene *scene = g_new0(Scene, 1);
    scene->folder = g_dir_make_tmp("ptview-XXXXXX", NULL);
    scene->texts = g_ptr_array_new_with_free_func(g_free);
    scene->recording = (Recording){
        .folder = scene->folder, .is_x86 = true, .changes = g_array_new(false, false, sizeof(TaskChange))};
    scene->options.buildid_dir = scene->folder;
    return scene;
}

void scene_free(Scene *scene)
{
    image_free(scene->image);
    g_array_unref(scene->recording.changes);
    g_ptr_array_unref(scene->texts);
    g_free(specimen_run("rm -r '%s'", scene->folder));
    g_free(scene->folder);
    g_free(scene);
}

TaskChange *scene_add(Scene *scene, TaskChange change)
{
    GArray *changes = g_array_append_val(scene->recording.changes, change);
    return &g_array_index(changes, TaskChange, changes->len - 1);
}

TaskChange *scene_map(Scene *scene, int32_t pid, uint64_t time, const char *path, uint64_t start,
                      uint64_t size)
{
    return scene_add(scene,
                     (TaskChange){time, TASK_MAP, pid, pid, .name = path, .start = start, .size = size});
}

void scene_fork(Scene *scene, int32_t parent, int32_t child, uint64_t time)
{
    scene_add(scene, (TaskChange){time, TASK_FORK, child, child, .parent_pid = parent, .parent_tid = parent});
}

char *scene_path(Scene *scene, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *path = g_build_filename(scene->folder, name, NULL);
    g_ptr_array_add(scene->texts, path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    return path;
}

char *scene_write(Scene *scene, const char *name, const char *contents, gssize size)
{
    char *path = scene_path(scene, "%s", name);
    unlink(path); // an image may have it mapped
    g_assert_true(g_file_set_contents_full(path, contents, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

char *scene_copy(Scene *scene, const char *from, const char *name)
{
    g_autofree char *contents = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(from, &contents, &size, NULL));
    return scene_write(scene, name, contents, (gssize)size);
}

Binary *scene_open(Scene *scene)
{
    image_free(scene->image);
    g_autoptr(GError) error = NULL;
    scene->image = image_new(&scene->recording, &scene->options, &error);
    g_assert_no_error(error);
    return image_binary_count(scene->image) > 1 ? image_binary(scene->image, 1) : NULL;
}

Binary *scene_load(Scene *scene, const char *path)
{
    g_array_set_size(scene->recording.changes, 0);
    scene_map(scene, SPECIMEN_PID, 1, path, 0x555500000000, 0x10000000);
    return scene_open(scene);
}

bool scene_has_note(const Scene *scene, const char *part)
{
    g_autoptr(Notes) notes = notes_new();
    image_add_notes(scene->image, notes);
    for (size_t i = 0; i < notes_length(notes); i++)
        if (strstr(notes_at(notes, i)->cause, part))
            return true;
    return false;
}

BuildId specimen_build_id(const char *path)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    g_assert_nonnull(file);
    return file->build_id;
}

uint64_t specimen_address(Binary *binary, const char *symbol, size_t index)
{
    size_t count;
    const Symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(symbols[i].name, symbol) == 0 && index-- == 0)
            return symbols[i].address;
    g_error("no symbol %s", symbol);
}

char *specimen_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *output;
    int status;
    g_assert_true(g_spawn_command_line_sync(command, &output, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
    return output;
}
