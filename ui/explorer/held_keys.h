// Keys that were typed before the view had the answer that they act on. They wait here, in order, so that
// typing ahead gives the same result as waiting.
#pragma once

#include "ui/shell/input.h"

// Whether a key that has just arrived was held, or was the Esc that drops the held keys. If not, handle it
// now.
bool held_keys_take(Shell *shell, const Input *input);

// Whether there is a held key that need wait no longer.
bool held_keys_are_due(const Shell *shell);
// Takes the first held key, if it is due.
bool held_keys_release(Shell *shell, Input *input);
