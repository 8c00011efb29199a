// The name that a thread had at a given time. It changes with an exec, and when the program sets it.
// The names live as long as the session, and are NULL where none was recorded.
#pragma once

#include "model/session/session.h"

// With NO_TIME, the thread's last name.
const char *thread_name_at(const Session *session, uint32_t thread_index, uint64_t time);

// The name under which the thread ran the code at this place and run-time address. A coarse clock may not
// have ticked since an exec, and then only the code shows which program ran.
const char *thread_name_in_code(const Session *session, uint32_t thread_index, uint64_t time, Place place,
                                uint64_t address);

// The name that the thread got by its exec nearest to `time`.
const char *thread_name_from_exec(const Session *session, uint32_t thread_index, uint64_t time);
