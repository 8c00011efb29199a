// Chooses the binary that a compiler profile describes.
#pragma once

#include "model/session/session.h"

// The binary that `name` (--target) names. For NULL it is the sole --binary, else the sole main executable of
// the selected processes. If that leaves none or several, the error lists the candidates.
Binary *target_choose(Session *session, const Selection *selection, const char *name, GError **error);

// Fails, with cause and remedy, unless the binary was found and the recording maps it.
bool target_check(Session *session, Binary *binary, GError **error);
