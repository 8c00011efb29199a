// What the tables of `calls` share.
#pragma once

#include "model/calls/clock.h"
#include "ui/cli/request.h"

void calls_add_duration(Table *table, bool is_known, uint64_t ns);
void calls_add_position(Table *table, Position position);

// Describes the clock under the table, or as a warning if it is too coarse to time calls.
void calls_add_clock(Table *table, const Request *request, CallClock clock);

// Warns that no function of this name was called: it is inlined, or another name may be meant. With
// `has_calls`, only says where the function is inlined too.
bool calls_explain_name(const Request *request, const char *name, bool has_calls, GError **error);
