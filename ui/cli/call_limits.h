// The options --depth and --min-duration, which `timeline` and `export` share.
#pragma once

#include "model/calls/call_limits.h"
#include "ui/cli/arguments.h"

#define DEPTH_HELP "only the outermost N levels of calls; with --from, counted from the call there"
#define MIN_DURATION_HELP "only calls that took at least this long, as in 10us"

// Leaves 0 for an option that was not given. Fails with a usage error.
bool call_limits_read(const Arguments *arguments, CallLimits *limits, GError **error);
