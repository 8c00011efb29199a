// Keeps one copy of each name until exit, so that equal names are equal pointers. Any thread may call.
#pragma once

// g_intern_string() would do, but abandons its table as it grows, which leak checks report. NULL gives NULL.
const char *intern(const char *text);
