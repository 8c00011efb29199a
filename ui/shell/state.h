// The shell's state, for its own files and the main loop. Views use shell.h.
#pragma once

#include "model/calls/selected_range.h"
#include "model/pt/flow_stats.h"
#include "ui/shell/dialog.h"

typedef struct Job Job;

typedef struct {
    void *data;       // the view; NULL until it is first shown
    unsigned notices; // NOTICE_* bits that the view has yet to get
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
    GPtrArray *crashes;   // char *, by thread: how it crashed, or NULL. It comes with `stats`.
} Indexing;

// A tab or a hint on the screen. A click on it runs the action.
typedef struct {
    Rect area;
    Action action;
} Button;

struct Shell {
    Session *session;
    const Invocation *invocation;
    Selection *selection;
    Selection *when_hidden; // the selection when frames were last hidden, or else the first one
    WeightUnit unit;
    char **headline; // the parts of the title bar's text
    GThread *ui_thread;

    const ViewType *const *view_types; // indexed by ViewId
    ViewSlot views[VIEW_COUNT];
    ViewId current;
    GArray *back_stack; // ViewId: the views that Esc returns to, the last one first
    GArray *dialogs;    // Dialog; the last one gets the keys
    GArray *buttons;    // Button, as last drawn
    GArray *held_keys;  // Input; see ui/explorer/held_keys.h
    uint32_t current_thread;
    uint64_t current_time;

    GPtrArray *jobs; // Job *, oldest first. Superseded jobs stay until they end.
    Indexing indexing;
    Job *range_job;
    SelectedRange *range; // or NULL
    Call baseline;        // not whole if there is none

    char *message; // shown in place of the hint bar, or NULL
    Role message_role;
    char *searched; // the text of the last search, or NULL
    bool was_interrupted, is_quitting;
};

// The shell has no locks: workers see only their JobWork.
#define ASSERT_UI_THREAD(shell) g_assert(g_thread_self() == (shell)->ui_thread)

// shell.c
// Queues a notice for every view.
void shell_notify(Shell *shell, Notice notice);
// Restarts the work that Ctrl-C cancelled.
void shell_resume(Shell *shell);
// Switches to a view as its number key does.
void shell_show(Shell *shell, ViewId view);
// Creates the current view if need be, and delivers its notices.
void shell_update_view(Shell *shell);

// job.c
const Progress *job_progress(const Job *job);
// Calls `finish` for the jobs that have ended.
void jobs_deliver(Shell *shell);
// False if there was nothing to cancel.
bool jobs_cancel(Shell *shell);
// Cancels all jobs and waits for them, without calling `finish`.
void jobs_end(Shell *shell);
// The progress of a job that has run long enough to be worth showing, or NULL.
const Progress *jobs_progress(const Shell *shell);

// indexing.c
// Starts indexing all threads, unless that is done or under way.
void indexing_start(Shell *shell);
// Sends NOTICE_INDEXED if more threads have become ready.
void indexing_poll(Shell *shell);

// selected_range.c
// Starts finding out what the selected positions mean. NOTICE_RANGE follows.
void selected_range_start(Shell *shell);

// bars.c
void bars_draw_title(Shell *shell, Rect row);
void bars_draw_tabs(Shell *shell, Rect row);

// help.c
void help_open(Shell *shell);

// hide_key.c
void hide_key_toggle(Shell *shell);

// selection_menus.c
void selection_menu_clear(Shell *shell);
void selection_menu_event(Shell *shell);
