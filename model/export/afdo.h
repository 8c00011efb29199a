// An AutoFDO profile in gcov's container, version 2, for `gcc -fauto-profile=FILE`.
#pragma once

#include "model/export/export.h"

bool afdo_write(const ExportJob *job, FILE *out, GError **error);
