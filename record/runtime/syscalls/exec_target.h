// Works out what an exec would run, and whether the runtime can follow it there.
#pragma once

#include "record/log/message.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_SCRIPT_DEPTH = 4,
    SCRIPT_HEAD_SIZE = 256,
};

typedef enum {
    TARGET_TRACEABLE,
    TARGET_UNTRACEABLE,
    TARGET_UNKNOWN, // the kernel will refuse it and say why, or knows a format that the runtime does not
} TargetKind;

// The first line of a script.
typedef struct {
    char head[SCRIPT_HEAD_SIZE];
    const char *interpreter, *argument; // the second may be NULL
} Script;

typedef struct {
    TargetKind kind;
    UntracedReason reason;
    int fd; // of the ELF file, if that is traceable. It is not closed by exec
    size_t script_count;
    Script scripts[MAX_SCRIPT_DEPTH]; // the file that was named comes first
} ExecTarget;

void exec_target_find(ExecTarget *target, const char *path);
