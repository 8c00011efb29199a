// Reads perf.data in its file, pipe and directory forms, in either byte order.
#pragma once

#include "decode/input/storage.h"

bool perf_file_recognise(Bytes content);
bool perf_file_read(Recording *recording, Bytes content, GError **error);
