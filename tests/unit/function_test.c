#include "decode/binary/debug_info.h"
#include "decode/elf/symbol_name.h"
#include "decode/intern.h"
#include "decode/x86/instruction.h"
#include "tests/support/specimen.h"

static const Function *function_named(Binary *binary, const char *symbol)
{
    return binary_function_at(binary, specimen_address(binary, symbol, 0));
}

static void test_display_names(void)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"check.isra.0.cold", "check"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN4shop6settleEl.llvm.123", "shop::settle"},
        {"_ZL3foov.__uniq.99", "foo"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs1234_4shop6settle", "shop::settle"},
        {"runtime.main.func1", "runtime.main.func1"},
        {"_ZNH4shop4Cart3addERS0_i", "shop::Cart::add"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_true(symbol_display_name(cases[i][0]) == intern(cases[i][1]));
}

// A newer libiberty reads more of these, so only what any version must give is checked.
static void test_constrained_templates(void)
{
    const char *of_int = symbol_display_name("_Z5twiceITk3NumiET_S0_");
    g_assert_true(g_str_has_prefix(of_int, "twice<"));
    g_assert_true(of_int != symbol_display_name("_Z5twiceITk3NumlET_S0_"));

    const char *member = symbol_display_name("_ZN4shop3BoxIiE3putITk3NumlEEvT_.cold");
    g_assert_true(g_str_has_prefix(member, "shop::Box<int>::put<"));

    const char *lambda = symbol_display_name("_ZZ5twiceITk3NumiET_S0_ENKUlvE_clEv");
    g_assert_true(g_str_has_prefix(lambda, "_ZZ") || strstr(lambda, "lambda"));
}

static void test_assembly_symbols(void)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, SPECIMEN("parts-bfd"));
    g_assert_cmpstr(function_named(binary, "__libc_grab")->symbol, ==, "grab");
    g_assert_cmpstr(function_named(binary, "inner_label")->symbol, ==, "grab");
    uint64_t holder = specimen_address(binary, "holder", 0);
    g_assert_cmpuint(function_named(binary, "sizeless")->end, ==, holder);
    g_assert_cmpstr(binary_function_at(binary, holder + 1)->symbol, ==, "held");
    g_assert_cmpuint(binary_function_at(binary, holder + 2)->entry, ==, holder);
    g_assert_null(binary_function_at(binary, specimen_address(binary, "chosen", 0)));
}

static void test_cold_parts(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, path);
    for (size_t i = 0; i < 2; i++) {
        const Function *cold = binary_function_at(binary, specimen_address(binary, "check.cold", i));
        g_assert_cmpuint(cold->entry, ==, specimen_address(binary, "check", i));
        Place place = place_make(1, cold->start + 1);
        g_assert_cmpuint(image_function_entry(scene->image, place), ==, place_make(1, cold->entry));
        g_assert_cmpstr(image_function_name(scene->image, place), ==, "check");
    }
}

static void test_stripped(void)
{
    g_autoptr(Scene) whole = scene_new();
    g_autoptr(Scene) scene = scene_new();
    Binary *named = scene_load(whole, SPECIMEN("parts-bfd"));
    Binary *binary = scene_load(scene, scene_copy(scene, SPECIMEN("parts-bfd.stripped"), "app"));
    g_assert_false(debug_info_exists(binary));

    const Function *twin = function_named(named, "twin"), *found = binary_function_at(binary, twin->end - 1);
    g_assert_null(found->symbol);
    g_assert_cmpuint(found->entry, ==, twin->start);
    g_autofree char *name = g_strdup_printf("app+0x%x", (unsigned)twin->start);
    g_assert_cmpstr(image_function_name(scene->image, place_make(1, twin->start)), ==, name);
    g_assert_cmpuint(binary_function_at(binary, function_named(named, "check.cold")->start)->entry, ==,
                     UNKNOWN_ENTRY);
    g_assert_cmpuint(image_function_entry(scene->image, place_make(1, 1)), ==, image_unknown_function(1));
    g_assert_cmpstr(image_function_name(scene->image, image_unknown_function(1)), ==, "[app]");
}

// The address of the function's first call.
static uint64_t first_call(Binary *binary, const char *symbol, uint64_t *target)
{
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    Instruction it = {0};
    uint64_t address = specimen_address(binary, symbol, 0);
    while (it.class != INSTRUCTION_CALL) {
        address += it.length;
        size_t size;
        const uint8_t *code = binary_code(binary, address, &size);
        g_assert_cmpuint(instruction_read(reader, code, size, MODE_64_BIT, &it, 1), ==, 1);
    }
    *target = address + it.length + (uint64_t)it.displacement;
    return address;
}

static void test_plt(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, path);
    uint64_t target;
    first_call(binary, "check", &target);
    const Function *stub = binary_function_at(binary, target);
    g_assert_cmpstr(stub->symbol, ==, "strlen@plt");
    g_assert_cmpuint(stub->start, ==, target);
    g_assert_cmpint(stub->role, ==, FUNCTION_STUB);

    const Section *plt = binary_section(binary, ".plt");
    g_assert_cmpint(binary_function_at(binary, plt->address)->role, ==,
                    strstr(path, "static") ? FUNCTION_STUB : FUNCTION_LAZY_STUB);
    g_assert_true(g_ascii_isalpha(*binary_function_at(binary, plt->address + plt->size - 1)->symbol) ||
                  strstr(path, "static"));
}

static void test_thunks(void)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, SPECIMEN("parts-thunks"));
    g_assert_cmpint(function_named(binary, "__x86_return_thunk")->role, ==, FUNCTION_STUB);
    g_assert_cmpint(function_named(binary, "__x86_indirect_thunk_rax")->role, ==, FUNCTION_STUB);
    g_assert_cmpint(function_named(binary, "main")->role, ==, FUNCTION_ORDINARY);
}

static void test_landing_pads(const void *path)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, path);
    uint64_t target, call = first_call(binary, "main", &target);
    g_assert_cmpuint(target, ==, specimen_address(binary, "_ZN4shop6settleEl", 0));
    uint64_t pad = binary_landing_pad(binary, call);
    g_assert_cmpuint(pad, >, call);
    g_assert_cmpuint(binary_function_at(binary, pad)->entry, ==, specimen_address(binary, "main", 0));
    g_assert_cmpuint(binary_landing_pad(binary, specimen_address(binary, "_start", 0)), ==, 0);
}

static void test_frame_pointer(void)
{
    g_autoptr(Scene) scene = scene_new();
    Binary *binary = scene_load(scene, SPECIMEN("parts-rebuilt"));
    uint64_t target, call = first_call(binary, "main", &target);
    g_assert_cmpint(binary_frame_pointer(binary, call), ==, FRAME_POINTER_SET);
    g_assert_cmpint(binary_frame_pointer(binary, target), ==, FRAME_POINTER_UNSET);
    g_assert_cmpint(binary_frame_pointer(binary, specimen_address(binary, "grab", 0)), ==,
                    FRAME_POINTER_UNKNOWN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/function/display-names", test_display_names);
    g_test_add_func("/function/constrained-templates", test_constrained_templates);
    g_test_add_func("/function/assembly-symbols", test_assembly_symbols);
    g_test_add_data_func("/function/cold-parts/bfd", SPECIMEN("parts-bfd"), test_cold_parts);
    g_test_add_data_func("/function/cold-parts/lld", SPECIMEN("parts-lld"), test_cold_parts);
    g_test_add_func("/function/stripped", test_stripped);
    g_test_add_data_func("/function/plt/bfd", SPECIMEN("parts-bfd"), test_plt);
    g_test_add_data_func("/function/plt/lld", SPECIMEN("parts-lld"), test_plt);
    g_test_add_data_func("/function/plt/ibt", SPECIMEN("parts-ibt"), test_plt);
    g_test_add_data_func("/function/plt/static", SPECIMEN("parts-static"), test_plt);
    g_test_add_func("/function/thunks", test_thunks);
    g_test_add_data_func("/function/landing-pads/gcc", SPECIMEN("inlines-gcc-5"), test_landing_pads);
    g_test_add_data_func("/function/landing-pads/clang", SPECIMEN("inlines-clang-5"), test_landing_pads);
    g_test_add_func("/function/frame-pointer", test_frame_pointer);
    return g_test_run();
}
