// Turns what the terminal sends into named keys and mouse events.
#pragma once

#include "ui/shell/view.h"

typedef enum {
    INPUT_KEY,
    INPUT_MOUSE,
    INPUT_DRAG,
    // CSI 9999 ~, which no keyboard sends. A program that drives the explorer sends it to ask for a sign, in
    // the terminal's title, once all work is done and drawn.
    INPUT_IDLE_QUERY,
} InputKind;

typedef struct {
    InputKind kind;
    char key[16];       // as in a Binding
    gunichar character; // what the key types, or 0
    Mouse mouse;
    Mouse origin; // where a drag began
} Input;

void input_start(void);
// Never waits. False if there is nothing to read.
bool input_read(Input *input);

static inline bool input_is(const Input *input, const char *key)
{
    return strcmp(input->key, key) == 0;
}
