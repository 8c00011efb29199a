// The code that a reader of the recording will see in one process: its mapped files, and over them the
// generated code that was saved. It tells which code is news.
#pragma once

#include "record/file/sideband.h"

typedef struct CodeSpace CodeSpace;

// `parent` is NULL for an empty one.
CodeSpace *code_space_new(const CodeSpace *parent);
void code_space_free(CodeSpace *space);

// The mapping's path must last as long as the space and its children.
void code_space_map(CodeSpace *space, const CodeMapping *mapping);
// False if a reader sees these bytes already.
bool code_space_put(CodeSpace *space, uint64_t address, const uint8_t *code, size_t size);
// Copies bytes up to the first that is unknown, and returns their number.
size_t code_space_get(CodeSpace *space, uint64_t address, uint8_t *code, size_t capacity);

bool code_space_has_generated_code(const CodeSpace *space);
