// Parses and writes --context patterns: function names as `folded` prints them, joined by ';'. A leading '^'
// anchors a pattern at the root, and NAME:LINE names the call site or current line within a function.
#pragma once

#include "decode/error.h"

#include <stdint.h>

typedef struct {
    char *name;    // with escapes undone
    uint32_t line; // 0 for any
} PatternStep;

typedef struct {
    GArray *steps; // PatternStep, outermost first; not empty
    bool anchored;
} ContextPattern;

ContextPattern *context_pattern_parse(const char *text, GError **error);
void context_pattern_free(ContextPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextPattern, context_pattern_free)

// Appends a function's name as patterns and `folded` spell it. A byte that is not printable, or that the
// parser would read as syntax, becomes \xHH.
void context_pattern_append_name(GString *text, const char *name);

// The unanchored pattern "a;b;c" for `count` names, outermost first. The caller frees it.
char *context_pattern_of_names(const char *const *names, size_t count);
