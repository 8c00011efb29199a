#include "ui/views/flow/scene.h"

#include <string.h>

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

const char *scene_format(Scene *scene, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(scene->strings, text);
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

void phrase_add(Phrase *phrase, Role role, const char *text)
{
    g_assert(phrase->count < G_N_ELEMENTS(phrase->pieces));
    phrase->pieces[phrase->count++] = (Piece){.text = text, .role = role};
}

void phrase_add_name(Phrase *phrase, Role role, const char *name)
{
    phrase_add(phrase, role, name);
    phrase->pieces[phrase->count - 1].kind = PIECE_NAME;
}

void phrase_add_detail(Phrase *phrase, Role role, const char *detail)
{
    phrase_add(phrase, role, detail);
    phrase->pieces[phrase->count - 1].kind = PIECE_DETAIL;
}

int phrase_width(const Phrase *phrase)
{
    int width = 0;
    for (size_t i = 0; i < phrase->count; i++)
        width += text_width(phrase->pieces[i].text);
    return width;
}

const Frame *scene_frame(const Scene *scene, size_t from_innermost)
{
    if (!scene->stack || from_innermost >= scene->stack->len)
        return NULL;
    return &g_array_index(scene->stack, Frame, scene->stack->len - 1 - from_innermost);
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
