// The headers of a program or of its interpreter, and the mapping of it that exec would make.
#pragma once

#include "record/runtime/thread/thread.h"

#include <elf.h>

enum {
    MAX_SEGMENTS = 128
};

typedef struct {
    int fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
} ElfFile;

typedef enum {
    ELF_LOADABLE,
    ELF_FOREIGN, // 32-bit, or for another machine
    ELF_INVALID,
} ElfVerdict;

ElfVerdict elf_read(ElfFile *file, int fd);

// The first segment of that type, or NULL.
const Elf64_Phdr *elf_segment(const ElfFile *file, uint32_t type);

// Writes to `path`, which has PATH_MAX bytes. False if the program names no interpreter, or is damaged.
bool elf_interpreter_path(const ElfFile *program, char *path);

// Reads the headers of a file that can be loaded. Returns its `fd`, which the caller closes, or an error.
long elf_open(ElfFile *file, const char *path);

// Maps the file, and returns what that added to its addresses. Needs the lock.
uint64_t elf_map(const ElfFile *file, Thread *thread);
