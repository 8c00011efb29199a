// Looks for a binary's file, and records each place that it tried.
#pragma once

#include "decode/binary/binary_state.h"

// Puts what the recording says about the binary into its info. Comes before any search.
void search_begin(Binary *binary);

// The searches by kind of binary. Each sets the binary's file, code and info.
void search_file(Binary *binary);
void search_vdso(Binary *binary);
void search_perf_map(Binary *binary);
// The same where the recording has the code.
void search_saved_code(Binary *binary);

// These add candidates to `paths`, an array that frees them with g_free().

// The path that was recorded, under --symfs and on this machine.
void search_add_recorded(GPtrArray *paths, const Binary *binary, const char *recorded_path);
// A member ("elf", "debug" or "vdso") of an entry in perf's build-id cache.
void search_add_cached(GPtrArray *paths, const SearchPlaces *places, const BuildId *id, const char *member);
// The file `name` at the top of --symfs and beside the trace.
void search_add_beside(GPtrArray *paths, const SearchPlaces *places, const char *name);

// Gives the binary its --binary, or else the first of `paths` that suits it.
bool search_try(Binary *binary, const GPtrArray *paths);
// Asks debuginfod for a binary that has a recorded build id and no --binary.
bool search_try_servers(Binary *binary);
// Adds to the binary's `tried`. `reason` has the form "PATH: why not".
void search_note_tried(Binary *binary, const char *reason);

// The caller frees the paths that these return.

// DIRECTORY/.build-id/ab/cdef...SUFFIX
char *search_path_by_id(const char *directory, const BuildId *id, const char *suffix);
// Where perf's build-id cache keeps the files of this id.
char *search_cache_entry(const SearchPlaces *places, const BuildId *id);
// `path` without the " (deleted)" that the kernel puts after the name of an unlinked file.
char *search_undeleted_path(const char *path);
