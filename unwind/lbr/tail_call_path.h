// How one function can lead to another, as far as its direct branches tell.
#pragma once

#include "unwind/lbr/scope.h"

typedef struct {
    const Op *op; // a branch that begins the way; NULL if there is no way, or several
    bool is_only; // otherwise other branches lead to the same place
} Way;

typedef struct {
    Way call; // straight to the other function
    Way jump; // the first of a chain of tail calls
} Ways;

// Both places are entries.
Ways ways_find(Scope *scope, Place from, Place to);
