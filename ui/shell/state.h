// The shell's insides, for its own files. Views use shell.h.
#pragma once

#include "model/pt/flow_stats.h"
#include "ui/shell/dialog.h"

typedef struct Job Job;

typedef struct {
    void *data; // NULL until it is first shown
    unsigned notices;
} ViewSlot;

typedef struct {
    const DialogType *type;
    void *data;
} Dialog;

// The background work on the stack index.
typedef struct {
    Job *job;
    uint32_t thread;      // the thread that the job indexes, or NO_INDEX for all
    uint32_t ready_count; // how many threads were indexed when the views were last told
    FlowStats *stats;     // NULL until all are
} Indexing;

// A tab or a hint, which a click sets off.
typedef struct {
    Rect area;
    Action action;
} HintSpot;

struct Shell {
    Session *session;
    const Invocation *invocation;
    Selection *selection;
    char **headline; // the parts of the title bar's text
    GThread *ui_thread;

    const ViewType *const *view_types; // indexed by ViewId
    ViewSlot views[VIEW_COUNT];
    ViewId current;
    GArray *trail;   // ViewId: where Esc leads, the last first
    GArray *dialogs; // Dialog; the last has the keys
    GArray *hints;   // HintSpot, as last drawn
    uint32_t current_thread;

    GPtrArray *jobs; // Job, oldest first; superseded ones too, until they end
    Indexing indexing;

    char *message; // or NULL
    Role message_role;
    char *searched; // or NULL
    bool was_interrupted, is_quitting;
};

// The shell has no locks: workers see only their JobWork.
#define ASSERT_UI_THREAD(shell) g_assert(g_thread_self() == (shell)->ui_thread)

// shell.c
void shell_notify(Shell *shell, Notice notice);
// Takes up the work that Ctrl-C cancelled.
void shell_resume(Shell *shell);
void shell_show(Shell *shell, ViewId view);
// Creates the current view if need be, and delivers its notices.
void shell_update_view(Shell *shell);

// job.c
const Progress *job_progress(const Job *job);
void jobs_deliver(Shell *shell);
// False if there was nothing to cancel.
bool jobs_cancel(Shell *shell);
// Cancels all, and waits for them without delivering.
void jobs_end(Shell *shell);
// That of a job that has run long enough to be worth showing, or NULL.
const Progress *jobs_progress(const Shell *shell);

// indexing.c
void indexing_start(Shell *shell);
void indexing_poll(Shell *shell);

// bars.c
void bars_draw_title(Shell *shell, Rect row);
void bars_draw_tabs(Shell *shell, Rect row);

// help.c
void help_open(Shell *shell);

// selection_menus.c
void selection_menu_clear(Shell *shell);
void selection_menu_event(Shell *shell);
