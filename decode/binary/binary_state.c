#include "decode/binary/binary_state.h"

#include "decode/intern.h"

#define KERNEL_HALF (UINT64_C(1) << 63)

const char *binary_keep(Binary *binary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(binary->info_text, text);
}

void binary_note_debug_problem(Binary *binary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_atomic_pointer_compare_and_exchange(&binary->debug_problem, NULL, intern(text));
}

void binary_set_code(Binary *binary, GArray *code, const char *found_at)
{
    g_clear_pointer(&binary->code, g_array_unref);
    binary->code = g_array_ref(code);
    if (!binary->sections) {
        binary->sections = g_array_new(false, false, sizeof(Section));
        elf_file_make_sections(code, binary->sections);
    }

    binary->info.status = BINARY_FOUND;
    binary->info.found_at = found_at;
}

MappedBounds mapped_bounds(const TaskChange *map)
{
    MappedBounds bounds = {.start = map->start, .end = map->start + MIN(map->size, UINT64_MAX - map->start)};
    if (!map->is_kernel || map->is_whole_module)
        return bounds;

    // Old versions of perf map the kernel from address 0 on, or from the distance by which it was moved at
    // boot. So does a perf that may not learn the kernel's address. Such a mapping must not hide user code.
    bool spans_both_halves = map->start < KERNEL_HALF && map->file_offset >= KERNEL_HALF;
    if (!map->start || spans_both_halves) {
        bounds.start = map->file_offset ? map->file_offset : KERNEL_HALF;
        if (!map->size)
            bounds.end = UINT64_MAX;
    }
    return bounds;
}
