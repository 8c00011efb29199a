// Recordings made up of mappings, and the binaries that tests/image/image.mk builds for them.
#pragma once

#include "decode/image/image.h"

#define SPECIMEN(name) "build/specimens/" name
#define SPECIMEN_PID 100

typedef struct {
    Recording recording;
    ImageOptions options;
    Image *image;
    char *folder; // empty at first, and removed at the end; the trace lies in it
    GPtrArray *texts;
} Scene;

Scene *scene_new(void);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

// The result may be changed until the next change is added.
TaskChange *scene_add(Scene *scene, TaskChange change);
TaskChange *scene_map(Scene *scene, int32_t pid, uint64_t time, const char *path, uint64_t start,
                      uint64_t size);
void scene_fork(Scene *scene, int32_t parent, int32_t child, uint64_t time);

// A path in the scene's folder, whose own folder then exists.
char *scene_path(Scene *scene, const char *format, ...) G_GNUC_PRINTF(2, 3);
// These two give the new file's path.
char *scene_write(Scene *scene, const char *name, const char *contents, gssize size);
char *scene_copy(Scene *scene, const char *from, const char *name);

// Makes the image anew, and gives its first real binary, if any.
Binary *scene_open(Scene *scene);
// Maps the file into SPECIMEN_PID and opens the scene.
Binary *scene_load(Scene *scene, const char *path);
bool scene_has_note(const Scene *scene, const char *part);

BuildId specimen_build_id(const char *path);
// Of the symbol's occurrence with this index, by address.
uint64_t specimen_address(Binary *binary, const char *symbol, size_t index);
// The caller frees the command's output.
char *specimen_run(const char *format, ...) G_GNUC_PRINTF(1, 2);
