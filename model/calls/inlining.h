// A function has no calls where it was inlined. This finds the functions whose calls contain its work
// instead.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

typedef struct {
    Place host;   // the function that contains most of that work; NO_PLACE if there is none
    char *remark; // as in "mix is inlined into hash_text and serve, and has no calls there"; or NULL
} Inlining;

bool inlining_find(Session *session, const Selection *selection, const char *name, Inlining *inlining,
                   Progress *progress, GError **error);
void inlining_clear(Inlining *inlining);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inlining, inlining_clear)
