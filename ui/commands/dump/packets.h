// The packets of whole PSB blocks, as rows of `dump`.
#pragma once

#include "ui/commands/dump/dump.h"

bool dump_packets(Dump *dump, GError **error);
