// Debug info in each form in which it is shipped must give the frames that the plain form gives.
#include "decode/binary/debug_info.h"
#include "tests/support/specimen.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    const char *original; // a specimen, which is copied to `app`
    const char *script;   // turns that copy into the form
    const char *problem;  // what the warning must say, for a form that cannot be read
} Form;

#define DWZ "cp app other && dwz -m shared.debug "

static const Form forms[] = {
    {"zstd", "inlines-gcc-5", .script = "llvm-objcopy-19 --compress-debug-sections=zstd app"},
    {"zdebug", "inlines-gcc-4", .script = "objcopy --compress-debug-sections=zlib-gnu app"},
    {"dwz-beside", "inlines-gcc-5", .script = DWZ "-r app other"},
    {"dwz-symfs", "inlines-gcc-4",
     .script = DWZ "-M /usr/lib/debug/.dwz/x.debug app other && mkdir -p usr/lib/debug/.dwz && mv "
                   "shared.debug usr/lib/debug/.dwz/x.debug"},
    {"dwz-dwarf-5", "inlines-gcc-5", .script = DWZ "-5 app other"},
    {"dwz-missing", "inlines-gcc-5", DWZ "app other && rm shared.debug", "needs shared.debug"},
    {"damaged", "inlines-gcc-5",
     "objcopy --compress-debug-sections=zlib app && "
     "offset=$(readelf -SW app | sed -n 's/.*debug_info *PROGBITS *[0-9a-f]* \\([0-9a-f]*\\).*/\\1/p') && "
     "dd if=/dev/zero of=app bs=1 seek=$((0x$offset + 40)) count=40 conv=notrunc status=none",
     "compressed .debug_info section is damaged"},
    {"debug-file-cut-short", "inlines-gcc-5",
     "objcopy --only-keep-debug app app.debug && objcopy -g --add-gnu-debuglink=app.debug app && truncate -s "
     "3000 app.debug",
     "app.debug: is damaged or cut short"},
};

static void run_in(const Scene *scene, const char *script)
{
    g_autofree char *command = g_strdup_printf("cd %s && %s", scene->folder, script);
    g_autofree char *quoted = g_shell_quote(command);
    g_free(specimen_run("sh -ec %s", quoted));
}

// The frames at every address of the binary's code. The caller frees the text.
static char *describe(Binary *binary)
{
    GString *text = g_string_new(NULL);
    const Section *code = binary_section(binary, ".text");
    for (uint64_t address = code->address; address < code->address + code->size; address++) {
        SourceStack stack = debug_info_stack(binary, address);
        for (const SourceFrame *it = stack.frames; it != stack.frames + stack.count; it++)
            g_string_append_printf(text, "%" PRIx64 " %s %s %s:%u.%u %u\n", address, it->symbol, it->name,
                                   it->file, it->line, it->discriminator, it->declaration_line);
    }
    return g_string_free(text, false);
}

static void test_form(const void *data)
{
    const Form *form = data;
    g_autoptr(Scene) scene = scene_new();
    g_autofree char *original = g_strconcat(SPECIMEN(""), form->original, NULL);
    g_autofree char *expected = describe(scene_load(scene, original));
    g_assert_nonnull(strstr(expected, "shop::"));

    const char *copy = scene_copy(scene, original, "app");
    run_in(scene, form->script);

    scene->options.symfs = scene->folder;
    Binary *binary = scene_load(scene, copy);
    g_autofree char *found = describe(binary);
    g_assert_cmpstr(found, ==, form->problem ? "" : expected);
    g_assert_cmpint(scene_has_note(scene, form->problem ? form->problem : "cannot be read"), ==,
                    form->problem != NULL);
}

static size_t count_inlined(Binary *binary, const char *function)
{
    const Function *part = binary_function_at(binary, specimen_address(binary, function, 0));
    size_t count = 0;
    for (uint64_t address = part->start; address < part->end; address++)
        count += debug_info_stack(binary, address).count > 1;
    return count;
}

// Two units, so that the second has its own bases in the binary's tables and in the package.
static void test_two_split_units(const void *recipe)
{
    g_autoptr(Scene) scene = scene_new();
    scene_write(scene, "a.c",
                "volatile int v; int f(int); static void in(int x) { if (x) v = x; else v *= 3; }\n"
                "int main(int n, char **a) { while (n--) in(f(n)); }\n",
                -1);
    scene_write(
        scene, "b.c",
        "extern volatile int v; static int in(int x) { if (__builtin_expect(x, 0)) v = x * 7; return v; }\n"
        "int g(int n) { return v + n; } int f(int n) { while (n--) v += in(v); return n; }\n",
        -1);
    g_auto(GStrv) steps = g_strsplit(recipe, "|", 3);
    g_autofree char *script =
        g_strdup_printf("%s -O2 -ffunction-sections -c a.c b.c && cc a.o b.o -o plain && "
                        "%s -O2 -ffunction-sections %s -c a.c b.c && cc a.o b.o -o app && %s",
                        steps[0], steps[0], steps[1], steps[2]);
    run_in(scene, script);

    Binary *plain = scene_load(scene, scene_path(scene, "plain"));
    g_assert_cmpuint(count_inlined(plain, "f"), >, 0);
    g_autofree char *expected = describe(plain);
    g_autofree char *found = describe(scene_load(scene, scene_path(scene, "app")));
    g_assert_cmpstr(found, ==, expected);
    g_assert_false(scene_has_note(scene, "cannot be read"));
}

static void test_embedded_symbols(void)
{
    g_autoptr(Scene) scene = scene_new();
    uint64_t address = specimen_address(scene_load(scene, SPECIMEN("parts-bfd")), "main", 0);
    const char *copy = scene_copy(scene, SPECIMEN("parts-bfd"), "app");
    run_in(scene, "objcopy --only-keep-debug app mini && objcopy -S -K main mini && xz mini && "
                  "objcopy -S --add-section .gnu_debugdata=mini.xz app");
    g_assert_cmpstr(binary_function_at(scene_load(scene, copy), address)->symbol, ==, "main");
}

int main(int argc, char **argv)
{
    static const char *const recipes[][2] = {
        {"package-5", "clang-19 -gdwarf-5|-gsplit-dwarf|llvm-dwp-19 -e app -o app.dwp && rm *.dwo"},
        {"package-4", "gcc -gdwarf-4|-gsplit-dwarf|dwp a.dwo b.dwo -o app.dwp && rm *.dwo"},
        {"gcc-5", "gcc -gdwarf-5|-gsplit-dwarf -fdebug-types-section|true"},
        {"zstd", "clang-19 -gdwarf-5|-gsplit-dwarf|llvm-objcopy-19 --compress-debug-sections=zstd b.dwo"},
        {"in-objects", "clang-19 -gdwarf-5|-gsplit-dwarf=single|true"},
        {"inlining-4", "clang-19 -gdwarf-4|-gsplit-dwarf -fsplit-dwarf-inlining|true"},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *name = g_strconcat("/debug-forms/", forms[i].name, NULL);
        g_test_add_data_func(name, &forms[i], test_form);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(recipes); i++) {
        g_autofree char *name = g_strconcat("/debug-forms/two-units/", recipes[i][0], NULL);
        g_test_add_data_func(name, recipes[i][1], test_two_split_units);
    }
    g_test_add_func("/debug-forms/embedded-symbols", test_embedded_symbols);
    return g_test_run();
}
