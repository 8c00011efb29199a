// Opens the recorder's named recordings.
#pragma once

#include "model/session/session.h"

// The folder of a recording, such as "static-per-thread psb_period=64". The caller frees the path.
char *recorded_folder(const char *description);

// Asserts that it opens.
Session *recorded_open(const char *description, unsigned threads);
