// The text of a --context pattern: names as `folded` prints them, joined by ';'. A leading '^' anchors it at
// the root, and NAME:LINE names the call site or current line within a function.
#pragma once

#include "decode/error.h"

#include <stdint.h>

typedef struct {
    char *name;    // with escapes undone
    uint32_t line; // 0 for any
} PatternStep;

typedef struct {
    GArray *steps; // PatternStep; not empty
    bool anchored;
} ContextPattern;

ContextPattern *context_pattern_parse(const char *text, GError **error);
void context_pattern_free(ContextPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextPattern, context_pattern_free)

// Appends a function's name as patterns and `folded` hold it. A byte that would be read as anything but part
// of the name, or that is not printable, becomes \xHH.
void context_pattern_append_name(GString *text, const char *name);
