#include "decode/elf/symbol_name.h"

#include "decode/elf/new_mangling.h"
#include "decode/intern.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

// The demangler's own limit refuses real template names. Some limit is needed, as it recurses on the stack.
#define LONGEST_MANGLED_NAME 16384

// Whether `suffix` is what a compiler appends to the name of a function's copy or part.
static bool is_clone_suffix(const char *suffix)
{
    static const char *const numbered[] = {".part.",        ".isra.",   ".constprop.", ".llvm.",
                                           ".lto_priv.",    ".clone.",  ".cold.",      ".__uniq.",
                                           ".specialized.", ".__part.", ".localalias."};
    static const char *const final[] = {".cold", ".warm", ".eh", ".localalias", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++)
        if (g_str_has_prefix(suffix, numbered[i]) && g_ascii_isdigit(suffix[strlen(numbered[i])]))
            return true;
    return g_strv_contains(final, suffix);
}

static void cut_suffixes(char *name)
{
    char *version = strchr(name + 1, '@');
    if (version)
        *version = '\0';

    char *dot = strchr(name + 1, '.');
    while (dot && !is_clone_suffix(dot))
        dot = strchr(dot + 1, '.');
    if (dot)
        *dot = '\0';
}

const char *symbol_without_suffixes(const char *symbol)
{
    g_autofree char *bare = g_strdup(symbol);
    if (*bare)
        cut_suffixes(bare);
    return intern(bare);
}

const char *symbol_display_name(const char *symbol)
{
    if (!*symbol)
        return intern("");

    g_autofree char *bare = g_strdup(symbol);
    cut_suffixes(bare);
    char *demangled = NULL;
    if (bare[0] == '_' && strlen(bare) <= LONGEST_MANGLED_NAME) {
        demangled = cplus_demangle(bare, DMGL_AUTO | (bare[1] == 'Z' ? DMGL_NO_RECURSE_LIMIT : 0));
        if (!demangled)
            demangled = new_mangling_name(bare);
    }

    g_autofree char *name =
        g_strconcat(demangled ? demangled : bare, g_str_has_suffix(symbol, "@plt") ? "@plt" : "", NULL);
    free(demangled);
    return intern(name);
}

bool symbol_has_signature(const char *symbol)
{
    return symbol && g_str_has_prefix(symbol, "_Z") && strlen(symbol) <= LONGEST_MANGLED_NAME &&
           !g_str_has_suffix(symbol, "@plt");
}

const char *symbol_signature(const char *symbol)
{
    if (!symbol_has_signature(symbol))
        return symbol_display_name(symbol);

    g_autofree char *bare = g_strdup(symbol);
    cut_suffixes(bare);
    int options = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    char *demangled = cplus_demangle(bare, options);
    const char *signature = demangled ? intern(demangled) : symbol_display_name(symbol);
    free(demangled);
    return signature;
}
