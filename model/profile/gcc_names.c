#include "model/profile/gcc_names.h"

#include "decode/intern.h"

#include <string.h>

static bool is_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z");
}

const char *gcc_names_function(const SourceFrame *frame, const char *symbol)
{
    const char *name = frame->symbol;
    if (symbol && is_mangled(symbol) && !is_mangled(name))
        name = symbol;

    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    return intern(*stem ? stem : name);
}

bool gcc_names_is_part(const char *symbol)
{
    return symbol && strstr(symbol, ".part.");
}
