// Text without mappings can say which binary an address is in by a build id before it. The address is then
// that binary's own. Two binaries may have the same addresses, so each gets a made-up mapping of its own.
#pragma once

#include "decode/input/script/address.h"
#include "decode/input/storage.h"

typedef struct BuildIdMaps BuildIdMaps;

BuildIdMaps *build_id_maps_new(void);
void build_id_maps_free(BuildIdMaps *maps);

// To be called for every address of the samples that have any build id.
void build_id_maps_add(BuildIdMaps *maps, PrintedAddress address);

// Adds the mappings to the recording. `has_plain_samples` says whether any sample has no build id at all.
void build_id_maps_finish(BuildIdMaps *maps, Recording *recording, bool has_plain_samples);

// The address within the made-up mapping.
uint64_t build_id_maps_resolve(const BuildIdMaps *maps, PrintedAddress address);
