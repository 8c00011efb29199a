// How one function can lead to another, as far as its direct branches tell.
#pragma once

#include "unwind/lbr/scope.h"

typedef struct {
    const CodeInstruction *insn; // a branch that begins the way; NULL if there is no way, or several
    bool is_only;                // otherwise other branches lead to the same place
} TailCallPath;

typedef struct {
    TailCallPath call; // straight to the other function
    TailCallPath jump; // the first of a chain of tail calls
} TailCallPaths;

// Both places are entries.
TailCallPaths ways_find(Scope *scope, Place from, Place to);
