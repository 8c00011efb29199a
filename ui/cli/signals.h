// The process's signal handlers. The explorer's own handlers restore the terminal and then call these.
#pragma once

// A closed pipe and a file size limit become errors of write(), which name their cause. A signal that ends
// the process first removes a half-written export.
void signals_install(void);

// From now on, a mapped file that shrinks ends the process with status 1 and a message that names the trace.
void signals_watch_files(const char *trace);

// For signal handlers. Both remove a half-written export, and end the process: by the signal's default
// action, or with a whole line of a message and status 1.
void signals_end_by(int number);
_Noreturn void signals_fail(const char *message);
