// The instructions, branches and calls of PT flow, as rows of `dump`.
#pragma once

#include "ui/commands/dump/dump.h"

bool dump_flow(Dump *dump, GError **error);
