// Access to memory at addresses that the program gave, which may be bad.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool program_read(void *to, uint64_t address, size_t size);
bool program_write(uint64_t address, const void *from, size_t size);

// Reads as far as the memory goes, and returns the number of bytes.
size_t program_read_some(void *to, uint64_t address, size_t size);
// Fails also if the text and its NUL do not fit.
bool program_read_text(char *to, uint64_t address, size_t capacity);
