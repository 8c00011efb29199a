// Runs a command and leaves its trace in a perf.data.
#pragma once

#include "record/base/failure.h"
#include "record/base/observer.h"
#include "record/base/options.h"

// Returns when the command has ended, with its exit status in `*status`. False if it never ran; the output
// file is then as it was. A process calls this once, before it starts a thread or changes a signal's action.
bool record_run(const RecordOptions *options, Observer *observer, int *status, GError **error);
