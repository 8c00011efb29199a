// Chooses the binary that a compiler profile describes.
#pragma once

#include "model/session/session.h"

// The one that `name` (--target) names. For NULL it is the sole --binary, else the sole main executable of
// the selected processes. Fails with the candidates if there is no such one.
Binary *target_choose(Session *session, const Selection *selection, const char *name, GError **error);

// Fails, with cause and remedy, unless the binary was found and is one that the recording maps.
bool target_check(Session *session, Binary *binary, GError **error);
