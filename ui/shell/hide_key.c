// The key that hides the system's code in every view.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

#include "model/stacks/hiding.h"

// A context that was chosen while frames were hidden may skip over them, and would match nothing once they
// show.
static bool drop_later_contexts(Selection *selection, const Selection *before_hiding)
{
    guint count = selection->contexts->len;
    for (guint i = count; i-- > 0;)
        if (!g_ptr_array_find_with_equal_func(before_hiding->contexts, selection->contexts->pdata[i],
                                              g_str_equal, NULL))
            g_ptr_array_remove_index(selection->contexts, i);
    return selection->contexts->len < count;
}

static void show_all(Shell *shell, Selection *selection)
{
    bool has_dropped = drop_later_contexts(selection, shell->when_hidden);
    selection_free(shell->when_hidden);
    shell->when_hidden = selection_copy(selection);

    g_ptr_array_set_size(selection->hidden, 0);
    shell_say(shell, "Showing all code%s",
              has_dropped ? ", without the contexts that were chosen while some was hidden" : "");
}

// What was hidden last, as by --hide, is hidden again.
static void hide(Shell *shell, Selection *selection)
{
    const GPtrArray *patterns = shell->when_hidden->hidden;
    for (guint i = 0; i < patterns->len; i++)
        g_ptr_array_add(selection->hidden, g_strdup(patterns->pdata[i]));
    if (selection->hidden->len == 0) {
        for (const char *const *name = hiding_foreign_classes; *name; name++)
            g_ptr_array_add(selection->hidden, g_strdup(*name));
        shell_say(shell, "System libraries, the loader and the kernel now count for their callers");
    }

    selection_free(shell->when_hidden);
    shell->when_hidden = selection_copy(selection);
}

void hide_key_toggle(Shell *shell)
{
    Selection *selection = selection_copy(shell->selection);
    if (selection->hidden->len > 0)
        show_all(shell, selection);
    else
        hide(shell, selection);
    shell_select(shell, selection);
}
