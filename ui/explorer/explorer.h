// The interactive explorer.
#pragma once

#include "ui/shell/invocation.h"

// Runs until the user quits. Draws on standard output, which must be a terminal, and reads keys from the
// controlling terminal if standard input is none. Fails if the terminal cannot be used.
bool explorer_run(Session *session, const Selection *selection, const Invocation *invocation, GError **error);
