#include "model/contexts/short_names.h"

#include "decode/elf/symbol_name.h"
#include "decode/intern.h"
#include "model/contexts/name_hint.h"
#include "model/session/context_pattern.h"

#include <string.h>

// Whether `name` is `full` without some of its outer scopes, or without the ABI tag at its end.
static bool is_short_for(const char *name, const char *full)
{
    size_t length = strlen(name), end = strlen(full);
    if (g_str_has_suffix(full, "]") && g_strrstr(full, "[abi:") && !g_str_has_suffix(name, "]"))
        end = (size_t)(g_strrstr(full, "[abi:") - full);
    if (length == 0 || length > end || strncmp(full + end - length, name, length) != 0)
        return false;
    return length < end ? strchr(":.", full[end - length - 1]) != NULL : full[end] != '\0';
}

// Symbols answer most cases without decoding anything. True if none has the name, and some has it as a short
// name.
static bool may_be_short(const Image *image, const char *name)
{
    // A mangled symbol contains each identifier of its name.
    const char *identifier = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    bool has_longer = false;
    for (size_t id = 0; id < image_binary_count(image); id++) {
        size_t count;
        const Function *functions = binary_functions(image_binary(image, (BinaryId)id), &count);
        for (size_t i = 0; i < count; i++) {
            if (!functions[i].symbol || !strstr(functions[i].symbol, identifier))
                continue;
            const char *full = symbol_display_name(functions[i].symbol);
            if (g_str_equal(full, name))
                return false;
            has_longer |= is_short_for(name, full);
        }
    }
    return has_longer;
}

static const char *expand_plain_name(Session *session, const Selection *selection, const char *name,
                                     Notes *notes, Progress *progress)
{
    if (!may_be_short(session->image, name))
        return name;

    // An inlined function has no symbol, but may have just this name.
    g_autoptr(GHashTable) names = names_that_ran(session, selection, progress);
    if (g_hash_table_contains(names, name))
        return name;

    const char *only = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *full; g_hash_table_iter_next(&iterator, &full, NULL);) {
        if (!is_short_for(name, full))
            continue;
        if (only)
            return name;
        only = full;
    }
    if (!only)
        return name;

    notes_remark(notes, "%s is taken for %s", name, only);
    return only;
}

const char *short_name_expand(Session *session, const Selection *selection, const char *name, Notes *notes,
                              Progress *progress)
{
    const char *parameters = strchr(name, '(');
    if (!parameters || parameters == name || g_str_has_suffix(name, "operator()"))
        return expand_plain_name(session, selection, name, notes, progress);

    g_autofree char *plain = g_strndup(name, (size_t)(parameters - name));
    const char *full = expand_plain_name(session, selection, plain, notes, progress);
    g_autofree char *signature = g_strconcat(full, parameters, NULL);
    return full == plain ? name : intern(signature);
}

// NULL if no name in the pattern is short.
static char *expand_pattern(Session *session, const Selection *selection, const ContextPattern *pattern,
                            Notes *notes, Progress *progress)
{
    bool has_changed = false;
    GString *text = g_string_new(pattern->anchored ? "^" : "");
    for (guint i = 0; i < pattern->steps->len; i++) {
        const PatternStep *step = &g_array_index(pattern->steps, PatternStep, i);
        const char *name = short_name_expand(session, selection, step->name, notes, progress);
        has_changed |= name != step->name;

        context_pattern_append_name(g_string_append(text, i > 0 ? ";" : ""), name);
        if (step->line != 0)
            g_string_append_printf(text, ":%u", step->line);
    }
    return g_string_free(text, !has_changed);
}

static bool names_binary(const Image *image, const char *name)
{
    for (size_t id = 0; id < image_binary_count(image); id++)
        if (g_str_equal(binary_info(image_binary(image, (BinaryId)id))->name, name))
            return true;
    return false;
}

static void expand_hidden(Session *session, Selection *selection, Notes *notes, Progress *progress)
{
    for (guint i = 0; i < selection->hidden->len; i++) {
        char *pattern = selection->hidden->pdata[i];
        if (*pattern == '@' || g_str_has_suffix(pattern, "*") || names_binary(session->image, pattern))
            continue;

        selection->hidden->pdata[i] =
            g_strdup(expand_plain_name(session, selection, pattern, notes, progress));
        g_free(pattern);
    }
}

void short_names_expand_selection(Session *session, Selection *selection, Notes *notes, Progress *progress)
{
    expand_hidden(session, selection, notes, progress);
    for (guint i = 0; i < selection->contexts->len; i++) {
        g_autoptr(ContextPattern) pattern = context_pattern_parse(selection->contexts->pdata[i], NULL);
        char *expanded = pattern ? expand_pattern(session, selection, pattern, notes, progress) : NULL;
        if (expanded) {
            g_free(selection->contexts->pdata[i]);
            selection->contexts->pdata[i] = expanded;
        }
    }
}
