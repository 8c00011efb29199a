// Builds a recording's schedule from its switch records, task records, streams and samples.
#pragma once

#include "model/session/schedule.h"

Schedule *schedule_new(const Recording *recording);
