// Pairs switch-in and switch-out records into executions, and infers the bounds that lost records leave open.
#pragma once

#include "model/session/schedule.h"

// Appends the executions, in no particular order and without their streams, and adds their threads. A stretch
// in which the records do not tell who ran has thread NO_INDEX.
void switch_pairing_add_executions(Schedule *schedule, const Recording *recording);
