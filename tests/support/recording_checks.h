// Opens recordings in memory and puts what they hold into words, for tests to compare.
#pragma once

#include "decode/input/recording.h"

// Asserts that it opens.
Recording *open_bytes(GBytes *content);

// Asserts that it does not, with a message that names the file and matches the regular expression.
void assert_refused(GBytes *content, const char *pattern);

// Asserts that a note matches the regular expression, and gives its count.
uint64_t note_count(const Recording *recording, const char *pattern);

// Each sample reads "IP [FRAME ...] FROM>TO ...", in hex, and ends with a newline.
void assert_samples(const Recording *recording, const char *expected);
