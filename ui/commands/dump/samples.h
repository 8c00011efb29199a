// Samples, and the branches and instructions within LBR samples, as rows of `dump`.
#pragma once

#include "ui/commands/dump/dump.h"

// Branches and instructions come from the samples of `event` only. Rows of samples ignore `event`.
void dump_samples(Dump *dump, uint32_t event);
