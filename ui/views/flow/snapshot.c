#include "ui/views/flow/snapshot.h"

Scene *scene_new(void)
{
    Scene *scene = g_new0(Scene, 1);
    scene->strings = g_string_chunk_new(4096);
    scene->lines = g_array_new(false, true, sizeof(Line));
    scene->thread = NO_INDEX;
    scene->lane_place = -1;
    return scene;
}

void scene_free(Scene *scene)
{
    if (!scene)
        return;
    g_string_chunk_free(scene->strings);
    g_array_unref(scene->lines);
    g_clear_pointer(&scene->stack, g_array_unref);
    g_free(scene);
}

void scene_say(Scene *scene, const char *message)
{
    scene->message = message;
    scene->is_complaint = false;
}

void scene_complain(Scene *scene, const char *message)
{
    scene->message = message;
    scene->is_complaint = true;
}

Line *scene_add_line(Scene *scene, int row)
{
    g_array_append_val(scene->lines, ((Line){.row = row}));
    return &g_array_index(scene->lines, Line, scene->lines->len - 1);
}

Line *scene_add_rule(Scene *scene, int row, Role role, const char *text)
{
    Line *line = scene_add_line(scene, row);
    line->is_rule = true;
    phrase_add(&line->text, role, text);
    return line;
}

const Frame *scene_frame(const Scene *scene, size_t from_innermost)
{
    if (!scene->stack || from_innermost >= scene->stack->len)
        return NULL;
    return &g_array_index(scene->stack, Frame, scene->stack->len - 1 - from_innermost);
}
