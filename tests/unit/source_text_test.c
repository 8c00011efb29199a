#include "model/stacks/source_text.h"
#include "tests/support/specimen.h"

#include <sys/stat.h>

static void test_lines(void)
{
    g_autoptr(Scene) scene = scene_new();
    scene_open(scene);
    g_autoptr(SourceTexts) texts = source_texts_new(scene->image);
    const char *path = scene_write(scene, "a.c", "\xef\xbb\xbfone\r\n\n\tthree", -1);
    const SourceText *text = source_text(texts, UNMAPPED_BINARY, path);
    g_assert_cmpstr(source_text_line(text, 1), ==, "one");
    g_assert_cmpstr(source_text_line(text, 2), ==, "");
    g_assert_cmpstr(source_text_line(text, 3), ==, "\tthree");
    g_assert_null(source_text_line(text, 0));
    g_assert_null(source_text_line(text, 4));
    g_assert_true(source_text(texts, UNMAPPED_BINARY, path) == text);
}

static void test_places(void)
{
    g_autoptr(Scene) scene = scene_new();
    const char *paths[] = {scene_write(scene, "root/absent/src/a.c", "", 0),
                           scene_write(scene, "bin/src/b.c", "", 0), scene_write(scene, "c.c", "", 0)};
    scene_write(scene, "b.c", "", 0);
    g_assert_cmpint(mkfifo(scene_path(scene, "d.c"), 0600), ==, 0);
    scene->options.symfs = scene_path(scene, "root");
    scene->options.binaries = (char *[]){scene_copy(scene, SPECIMEN("parts-bfd"), "bin/app"), NULL};
    scene_open(scene);
    g_autoptr(SourceTexts) texts = source_texts_new(scene->image);
    g_assert_cmpstr(source_text(texts, 1, "/absent/src/a.c")->path, ==, paths[0]);
    g_assert_cmpstr(source_text(texts, 1, "/absent/src/b.c")->path, ==, paths[1]);
    g_assert_cmpstr(source_text(texts, 1, "/absent/src/c.c")->path, ==, paths[2]);
    g_assert_null(source_text(texts, 1, "/absent/src/d.c"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/source-text/lines", test_lines);
    g_test_add_func("/source-text/places", test_places);
    return g_test_run();
}
