#include "model/calls/overloads.h"

#include "decode/elf/symbol_name.h"

#include <string.h>

const char *overload_signature(const Image *image, Place function)
{
    const Function *known =
        binary_function_at(image_binary(image, place_binary(function)), place_address(function));
    if (!known || !known->symbol)
        return image_callee_name(image, function);
    return symbol_signature(known->symbol);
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
