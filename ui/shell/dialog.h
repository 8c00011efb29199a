// A dialog lies over the view and takes the keys until it closes. Dialogs stack.
#pragma once

#include "ui/shell/input.h"
#include "ui/shell/invocation.h"

typedef struct {
    // `bar` is the hint bar's row, blank; it has no height unless the dialog is the topmost.
    void (*draw)(void *dialog, Rect body, Rect bar);
    void (*input)(void *dialog, const Input *input); // keys and the mouse
    bool (*must_wait)(void *dialog);                 // optional; as in ViewType
    // Optional. The selection has changed. The keys that change it work in a dialog that has this.
    void (*follow_selection)(void *dialog);
    GDestroyNotify free;
} DialogType;

void dialog_open(Shell *shell, const DialogType *type, void *dialog);
// Also frees the dialog.
void dialog_close(Shell *shell, void *dialog);

// Draws the shell's message, or else the hints for the bindings of `scope`. `offers` is as in ViewType.
void dialog_draw_hints(Shell *shell, Rect bar, ViewId scope, bool (*offers)(void *data, Action action),
                       void *data);
// Draws one hint, for a dialog whose keys are not in the table of bindings.
void dialog_draw_hint(Pen *pen, const char *keys, const char *word);
