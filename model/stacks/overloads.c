#include "model/stacks/overloads.h"

#include "decode/binary/overloaded_names.h"
#include "decode/elf/symbol_name.h"

#include <string.h>

// NULL if it has none.
static const char *function_symbol(const Image *image, Place function)
{
    if (function == NO_PLACE)
        return NULL;

    const Function *known =
        binary_function_at(image_binary(image, place_binary(function)), place_address(function));
    return known ? known->symbol : NULL;
}

static const char *frame_symbol(const Image *image, const Frame *frame)
{
    return frame->marks & MARK_INLINED ? frame->inlined_symbol : function_symbol(image, frame->function);
}

const char *overload_signature(const Image *image, Place function)
{
    const char *symbol = function_symbol(image, function);
    return symbol_has_signature(symbol) ? symbol_signature(symbol) : image_callee_name(image, function);
}

const char *overload_label(const Image *image, Place function)
{
    const char *name = image_callee_name(image, function), *symbol = function_symbol(image, function);
    if (symbol_has_signature(symbol) &&
        binary_overloads_name(image_binary(image, place_binary(function)), name))
        return symbol_signature(symbol);
    return name;
}

// Two builds of a program may have different names, but those of a library do not.
static bool counterpart_overloads(const Image *compared, const BinaryInfo *own, const char *name)
{
    for (size_t id = 0; compared && id < image_binary_count(compared); id++) {
        Binary *binary = image_binary(compared, (BinaryId)id);
        bool is_counterpart = (own->is_main && binary_info(binary)->is_main) ||
                              g_str_equal(own->name, binary_info(binary)->name);
        if (is_counterpart && binary_overloads_name(binary, name))
            return true;
    }
    return false;
}

void overloads_label_frames(const Image *image, const Image *compared, GArray *frames)
{
    for (guint i = 0; i < frames->len; i++) {
        Frame *frame = &g_array_index(frames, Frame, i);
        const char *symbol = frame_symbol(image, frame);
        if (!symbol_has_signature(symbol))
            continue;

        Binary *binary = image_binary(image, place_binary(frame->function));
        if (binary_overloads_name(binary, frame->name) ||
            counterpart_overloads(compared, binary_info(binary), frame->name))
            frame->signature = symbol_signature(symbol);
    }
}

static bool are_equal_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || *a == '\0')
            return *a == *b;
    }
}

bool overload_is_named(const Image *image, Place function, const char *name)
{
    if (g_str_equal(image_callee_name(image, function), name))
        return true;
    return strchr(name, '(') && are_equal_but_for_spaces(overload_signature(image, function), name);
}

bool overload_frame_is_named(const Image *image, const Frame *frame, const char *name)
{
    // A signature begins with the name, which spares most frames the demangling.
    size_t length = strlen(frame->name);
    if (strncmp(name, frame->name, length) != 0)
        return false;
    if (name[length] != '(')
        return name[length] == '\0';

    const char *symbol = frame_symbol(image, frame);
    return symbol_has_signature(symbol) && are_equal_but_for_spaces(symbol_signature(symbol), name);
}
