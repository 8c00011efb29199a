// Resolves roles to colours, or to plain attributes under NO_COLOR and on monochrome terminals.
#pragma once

#include "ui/shell/canvas.h"

void theme_start(void);
// Sets the colours and attributes of what is drawn next.
void theme_use(Role role, Highlight highlight);
