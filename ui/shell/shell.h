// The shell is what surrounds the views: the shared selection, the bars, messages, prompts and menus. These
// are its services for the views. Call them on the UI thread.
#pragma once

#include "model/calls/selected_range.h"
#include "model/pt/flow_stats.h"
#include "ui/shell/invocation.h"
#include "ui/shell/job.h"
#include "ui/shell/view.h"

Session *shell_session(const Shell *shell);
const Invocation *shell_invocation(const Shell *shell);

// What Contexts and the exports weigh by; see CountScope.unit.
WeightUnit shell_unit(const Shell *shell);
void shell_set_unit(Shell *shell, WeightUnit unit);

// The selection that all views share. The pointer is valid until the selection changes.
const Selection *shell_selection(const Shell *shell);
// Replaces the selection, and takes over the new one. Every view, the caller too, gets NOTICE_SELECTION
// after the current call.
void shell_select(Shell *shell, Selection *selection);
// What the selected positions mean. NULL if there are none, and until NOTICE_RANGE.
const SelectedRange *shell_selected_range(const Shell *shell);
// As selection_describe(), for the shell's selection or a part of it, but with the positions in words.
char *shell_describe_selection(const Shell *shell, const Selection *selection, const char *separator);
// Adds a --context pattern to the selection, or removes it if it is there.
void shell_toggle_context(Shell *shell, const char *pattern);

// The call that the user chose to compare the other calls of a function with, or NULL.
const Call *shell_baseline(const Shell *shell, Place function);
// Makes a whole call the baseline, or drops it if it is that already, and tells the user.
void shell_toggle_baseline(Shell *shell, const Call *call);

// The shell builds the stack index (model/pt/stack_index.h) in the background from the start. This asks for
// one thread to be indexed first, and resumes the work if it was cancelled. NOTICE_INDEXED follows.
void shell_want_stack_index(Shell *shell, uint32_t thread);
// The flow stats of the whole trace. NULL without PT, and until every thread is indexed, which NOTICE_INDEXED
// announces. They live as long as the shell, and jobs may read them.
const FlowStats *shell_flow_stats(const Shell *shell);
// How the thread crashed. NULL if it did not, and as long as the flow stats are.
const char *shell_crash(const Shell *shell, uint32_t thread);

// Shows a view at a destination. Esc there leads back to the current view.
void shell_go(Shell *shell, ViewId view, const Destination *destination);
// The thread that the user last pointed at in any view, or NO_INDEX. A view starts there.
uint32_t shell_current_thread(const Shell *shell);
// The time that the user last pointed at, or NO_TIME.
uint64_t shell_current_time(const Shell *shell);
// Sets both. If that changes them, the other views get NOTICE_POINTED.
void shell_point_at(Shell *shell, ViewId view, uint32_t thread, uint64_t time);

// Shows a message in place of the hint bar, until the next key.
void shell_say(Shell *shell, const char *format, ...) G_GNUC_PRINTF(2, 3);
void shell_complain(Shell *shell, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Asks for a line of text in place of the hint bar. `answer` is not called after Esc. If it fails, the
// prompt stays, with the error. `initial` may be NULL.
typedef bool PromptAnswer(void *data, const char *text, GError **error);
void shell_prompt(Shell *shell, const char *label, const char *initial, PromptAnswer *answer, void *data);
// The same for a single character, which needs no Enter.
void shell_prompt_key(Shell *shell, const char *label, PromptAnswer *answer, void *data);

// Lets the user pick one of the items, which are copied. `answer` is not called after Esc.
typedef void MenuAnswer(void *data, size_t item);
void shell_menu(Shell *shell, const char *title, const char *const *items, size_t count, MenuAnswer *answer,
                void *data);
