// The interactive explorer.
#pragma once

#include "model/open/open.h"
#include "model/session/session.h"

// What a command line needs, beside a selection, to open the same trace with the same code.
typedef struct {
    const SessionOptions *opened_with;
    const char *target; // --target, or NULL
} Invocation;

// Runs until the user quits. Draws on standard output, which must be a terminal, and reads keys from the
// controlling terminal if standard input is none. Fails if the terminal cannot be used.
bool explorer_run(Session *session, const Selection *selection, const Invocation *invocation, GError **error);
