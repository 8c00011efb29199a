// Which of the program's memory is executable, kept up from its system calls. All of this needs the lock.
#pragma once

#include "record/runtime/thread/thread.h"

typedef enum {
    CODE_NONE,
    CODE_FILE,      // a private, read-only mapping of a file, which cannot change and which ptview can read
    CODE_GENERATED, // any other. Its units check their source each time they run, and it is saved
} CodeKind;

// The kind of the code at `pc`. Cuts *size to what is executable from there on, and raises the kind to
// CODE_GENERATED if any of that is.
CodeKind code_map_find(uint64_t pc, size_t *size);
bool code_map_overlaps(uint64_t start, uint64_t end);

// Notes that the range has new contents, or none.
void code_map_replace(uint64_t start, uint64_t end, CodeKind kind);
// Notes an mprotect.
void code_map_protect(uint64_t start, uint64_t end, int protection);

// Notes a new executable mapping of a file, and tells the recorder of it. May give up the lock while it
// waits for the recorder to take the file.
void code_map_add_file(Thread *thread, uint64_t start, uint64_t end, int protection, int fd, uint64_t offset);
void code_map_add_vdso(Thread *thread, uint64_t start, uint64_t end);

// The address of the first trigger at or after `pc`, or UINT64_MAX.
uint64_t code_map_next_trigger(uint64_t pc);
void code_map_forget_triggers(void);
