// Looks for a binary's files, and says where it looked.
#pragma once

#include "decode/image/binary_private.h"

// Sets the binary's file, code and info.
void search_binary(Binary *binary);

// For a binary that was found. The caller owns the result, which may be NULL.
ElfFile *search_debug_file(Binary *binary);

// Without the mark that the kernel puts after the name of an unlinked file. The caller frees the text.
char *search_undeleted_path(const char *path);
