// The text of source files, each looked for and read at first use. Any thread may call these functions.
#pragma once

#include "decode/image/image.h"

typedef struct SourceTexts SourceTexts;

// The image must outlive the result.
SourceTexts *source_texts_new(const Image *image);
void source_texts_free(SourceTexts *texts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTexts, source_texts_free)

typedef struct {
    const char *path;   // where it was found
    const char **lines; // line 1 first, without line ends; otherwise the file's own bytes, tabs included
    size_t line_count;
} SourceText;

// `file` is that of a SourceFrame of the binary, and may be NULL. It is looked for under --symfs, at its
// path, and by ever shorter tails of its path beside the binary and beside the trace. NULL when not found.
const SourceText *source_text(SourceTexts *texts, BinaryId binary, const char *file);

// Counts from 1. NULL when `text` is NULL or has no such line.
const char *source_text_line(const SourceText *text, uint32_t line);
