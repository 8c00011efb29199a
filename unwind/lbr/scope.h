// The code that samples are unwound over: the whole process, or one binary with all else outside it.
// Any thread may use a scope. The image must outlive the scope.
#pragma once

#include "decode/image/image.h"
#include "unwind/lbr/code_map.h"

typedef struct {
    const Image *image;
    bool is_one_binary;
    BinaryId binary; // with `is_one_binary`

    GMutex lock;
    _Atomic(CodeMap *) *maps; // by BinaryId; each is made at first use, under the lock
} Scope;

Scope *scope_of_process(const Image *image);
Scope *scope_of_binary(const Image *image, BinaryId binary);
void scope_free(Scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)

// Never NULL; a missing binary's map covers nothing.
CodeMap *scope_code(Scope *scope, BinaryId binary);
