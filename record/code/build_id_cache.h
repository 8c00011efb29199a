// Fills perf's build-id cache, ~/.debug, where perf and ptview find a binary after it has been rebuilt.
// It holds copies: a hard link would change with a file that is overwritten in place.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct BuildIdCache BuildIdCache;

BuildIdCache *build_id_cache_new(void);
// Waits for the copies, and frees the cache. False if one failed, with the first failure.
bool build_id_cache_close(BuildIdCache *cache, GError **error);

// Copies the open file in the background, unless the cache has it. `id` is in hexadecimal. Returns where the
// copy will be, which the caller frees.
char *build_id_cache_add(BuildIdCache *cache, const char *path, const char *id, int descriptor);
void build_id_cache_add_vdso(BuildIdCache *cache, const char *id, const void *image, size_t size);
