#include "model/profile/gcc_names.h"

#include "decode/elf/symbol_name.h"
#include "decode/intern.h"

#include <string.h>

static bool is_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z");
}

static const char *linkage_name(const SourceFrame *frame, const char *symbol)
{
    return symbol && is_mangled(symbol) && !is_mangled(frame->symbol) ? symbol : frame->symbol;
}

const char *gcc_names_function(const SourceFrame *frame, const char *symbol)
{
    const char *name = linkage_name(frame, symbol);
    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    return intern(*stem ? stem : name);
}

const char *gcc_names_covered_function(const SourceFrame *frame, const char *symbol)
{
    return symbol_without_suffixes(linkage_name(frame, symbol));
}

bool gcc_names_is_part(const char *symbol)
{
    return symbol && strstr(symbol, ".part.");
}
