// The little that the runtime does with strings.
#pragma once

#include <stdbool.h>

// These write a NUL, and return where it is.
char *text_append(char *end, const char *text);
char *text_append_number(char *end, unsigned number);

// What follows `prefix` in `text`, or NULL if the text starts otherwise.
const char *text_after(const char *text, const char *prefix);
bool text_equals(const char *a, const char *b);

// The decimal number that `text` starts with, or 0.
int text_number(const char *text);

// What follows the last slash.
const char *path_base_name(const char *path);
// The number that names the folder of the path's last part, as in "/proc/42/exe", or 0.
int path_folder_number(const char *path);
