// An ELF file whose code ran. Modules live until the encoder ends.
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    uint64_t start, end; // as linked
    const char *name;
    bool in_program;
} Function;

typedef struct {
    const char *path, *recorded_path;
    bool is_relocatable;
    Elf64_Phdr code; // its executable segment
    uint8_t build_id[20], build_id_size;
    GArray *functions; // Function, by start; one for each set of aliases
} Module;

// Stands for all code without a symbol.
extern const Function unknown_function;

const Module *module_get(const char *path, bool is_program);

// Each `const Module *` that was asked for.
GList *module_list(void);

const Function *module_function_at(const Module *module, uint64_t link_address);
