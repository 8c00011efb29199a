#include "decode/elf/new_mangling.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

#define TEMPLATE_ARGUMENTS 'I'

static char *demangle(const char *symbol)
{
    return cplus_demangle_v3(symbol, DMGL_NO_RECURSE_LIMIT);
}

// The name that the first `length` bytes spell, or NULL if they end inside an identifier or an argument.
static char *demangle_start(const char *symbol, size_t length)
{
    bool is_nested = g_str_has_prefix(symbol, "_ZN");
    g_autofree char *start = g_strdup_printf("%.*s%s", (int)length, symbol, is_nested ? "E" : "");
    return demangle(start);
}

char *new_mangling_name(const char *symbol)
{
    // A lambda's symbol begins with that of the function around it, whose name it must not get.
    if (!g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_ZZ"))
        return NULL;

    g_autoptr(GString) plain = g_string_new(symbol);
    if (g_str_has_prefix(symbol, "_ZNH"))
        g_string_erase(plain, (gssize)strlen("_ZN"), 1);
    char *whole = demangle(plain->str);
    if (whole)
        return whole;

    for (size_t cut = plain->len; cut-- > 0;) {
        g_autofree char *start =
            plain->str[cut] == TEMPLATE_ARGUMENTS ? demangle_start(plain->str, cut) : NULL;
        if (start)
            return g_strdup_printf("%s<%s>", start, plain->str + cut + 1);
    }
    return NULL;
}
