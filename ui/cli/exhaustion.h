// Ends the program with one line and status 1 when memory or threads run out, where GLib would abort.
#pragma once

// Call once, before any thread starts.
void exhaustion_install(void);
