// Records without tracing hardware: the command runs under the translator, and its logs are packed into PT.
#pragma once

#include "record/base/failure.h"
#include "record/base/observer.h"
#include "record/base/options.h"

// `program` is the command's file, and `output` the descriptor of an empty file. Returns when the command has
// ended, with its status in `*status`. False if it never ran.
bool software_record(const char *program, int output, const RecordOptions *options, Observer *observer,
                     int *status, GError **error);
