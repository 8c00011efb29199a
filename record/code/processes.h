// Turns what traced threads report of themselves and their code into the file's sideband.
#pragma once

#include "record/base/observer.h"
#include "record/base/options.h"
#include "record/code/mapped_files.h"
#include "record/log/message.h"
#include "record/log/shared.h"

typedef struct Processes Processes;

Processes *processes_new(PerfFile *file, MappedFiles *files, Shared *shared, const RecordOptions *options,
                         Observer *observer);
void processes_free(Processes *processes);

// A process lasts from the first of these for one of its threads until the last of those.
void processes_add_thread(Processes *processes, int32_t pid);
void processes_remove_thread(Processes *processes, int32_t pid);

// Takes messages in order of time. A NUL follows each. For a mapping, this fills in the thread's `triggers`
// and adds to `taken_files`. Returns whether generated code was saved.
bool processes_take(Processes *processes, RecordOrigin origin, const Message *message, SharedThread *thread);

uint32_t processes_count(const Processes *processes);
// Whether some mapped file has the trigger function.
bool processes_have_trigger(const Processes *processes);
