// Looks for a binary's file, and says where it looked.
#pragma once

#include "decode/binary/binary_private.h"

// Sets the binary's file, code and info.
void search_binary(Binary *binary);

// Each of these adds the places to look in to `paths`, which frees them with g_free().
void search_add_recorded(GPtrArray *paths, const Binary *binary, const char *recorded_path);
void search_add_cached(GPtrArray *paths, const SearchPlaces *places, const BuildId *id, const char *member);
void search_add_beside(GPtrArray *paths, const SearchPlaces *places, const char *name);

// Gives the binary its --binary, or else the first of `paths` that suits it.
bool search_try(Binary *binary, const GPtrArray *paths);
// `reason` has the form "PATH: why not".
void search_note_tried(Binary *binary, const char *reason);

// The caller frees what the following return.

// FOLDER/.build-id/ab/cdef...SUFFIX
char *search_path_by_id(const char *folder, const BuildId *id, const char *suffix);
// Where perf's build-id cache keeps the files of this id.
char *search_cache_entry(const SearchPlaces *places, const BuildId *id);
// Without the mark that the kernel puts after the name of an unlinked file.
char *search_undeleted_path(const char *path);
