// The call that comparisons take in place of a typical one. Calls and Timeline share it.
#include "ui/shell/shell.h"
#include "ui/shell/state.h"

const Call *shell_baseline(const Shell *shell, Place function)
{
    return call_is_whole(&shell->baseline) && shell->baseline.function == function ? &shell->baseline : NULL;
}

void shell_toggle_baseline(Shell *shell, const Call *call)
{
    g_assert(call_is_whole(call));
    if (shell_baseline(shell, call->function) && position_equal(shell->baseline.from, call->from)) {
        shell->baseline = (Call){0};
        shell_say(shell, "Calls are compared with a typical one again");
        return;
    }

    shell->baseline = *call;
    shell_say(shell, "This call is the baseline: %s on another of its function compares the two",
              action_key(VIEW_CALLS, ACTION_COMPARE).text);
}
