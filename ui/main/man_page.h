// The manual page, made from the tables of commands, options, formats and keys.
#pragma once

#include <glib.h>

GString *man_page_text(void);
