// Reads a trace bundle as LLDB's `trace save` writes it: a JSON description that names the other files.
#pragma once

#include "decode/input/storage.h"

#define BUNDLE_DESCRIPTION "trace.json"

bool bundle_read(Recording *recording, Bytes description, GError **error);
