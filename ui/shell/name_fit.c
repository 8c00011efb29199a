#include "ui/shell/name_fit.h"

#include "ui/shell/canvas.h"

#include <string.h>

#define SYSTEM_CALL_PREFIX "[syscall "

char *name_fit(const char *name, int width)
{
    if (text_width(name) <= width)
        return g_strdup(name);
    if (g_str_has_prefix(name, SYSTEM_CALL_PREFIX))
        return g_strconcat("[", name + strlen(SYSTEM_CALL_PREFIX), NULL);

    g_autofree char *plain = name_without_arguments(name);
    if (text_width(plain) <= width)
        return g_steal_pointer(&plain);

    g_autofree char *plainer = name_without_inner_scopes(plain);
    if (text_width(plainer) <= width)
        return g_steal_pointer(&plainer);

    const char *rest = plainer;
    while (name_after_outer_scope(rest)) {
        rest = name_after_outer_scope(rest);
        if (text_width(rest) < width)
            return g_strconcat("…", rest, NULL);
    }
    return g_strdup(rest);
}
