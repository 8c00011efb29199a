// Searches the code for the direct calls and tail calls by which one function can lead to another.
#pragma once

#include "unwind/lbr/scope.h"

typedef struct {
    const CodeInstruction *insn; // the branch that begins the path; NULL if there is no path, or several
    bool is_only;                // no other branch of the function has the same target
} TailCallPath;

typedef struct {
    TailCallPath call; // straight to the other function
    TailCallPath jump; // the first of a chain of tail calls
} TailCallPaths;

// Both places are entries of functions.
TailCallPaths tail_call_paths_find(Scope *scope, Place from, Place to);
