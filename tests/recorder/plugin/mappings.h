// The code that the emulated process has mapped. Its addresses are the same in qemu's own process.
#pragma once

#include <stdint.h>

// Logs the start of the process: its name, its program and the interpreter in which `entry` lies.
void mappings_start(uint64_t program_code, uint64_t entry);

// Logs that the program mapped the code at `address`.
void mappings_add(uint64_t address);

// Frees the places of the libraries in that range, so that the next ones get their addresses.
void mappings_remove(uint64_t start, uint64_t size);

// The id of the mapping that holds the address, or 0.
uint32_t mappings_find(uint64_t address);
