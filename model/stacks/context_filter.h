// Tests stacks against a selection's --context patterns.
#pragma once

#include "decode/image/image.h"
#include "model/session/selection.h"
#include "unwind/context_tree.h"

// One thread at a time may use a filter. It remembers its answers per context, so it serves one tree at a
// time, which may still grow.
typedef struct ContextFilter ContextFilter;

// Without a tree, context_filter_use_tree() must come before any question.
ContextFilter *context_filter_new(const Selection *selection, const Image *image, const ContextTree *tree);
void context_filter_free(ContextFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextFilter, context_filter_free)

// Turns to another tree. That is quicker than a new filter, since what it has learnt of the code still holds.
void context_filter_use_tree(ContextFilter *filter, const ContextTree *tree);

// Makes `*filter`, which starts as NULL, a filter for `tree`. It stays NULL for a selection without patterns.
void context_filter_follow(ContextFilter **filter, const Selection *selection, const Image *image,
                           const ContextTree *tree);

// Whether the instruction at `place`, with the frames inlined there, is selected under `context`.
// Always true for a selection without patterns.
bool context_filter_matches(ContextFilter *filter, ContextId context, Place place);
