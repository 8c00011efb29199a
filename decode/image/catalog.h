// The list of a recording's binaries. It decides which mappings are of the same binary, and which binary each
// --binary option stands for.
#pragma once

#include "decode/binary/binary.h"

// The options that say where code is.
typedef struct {
    char **binaries; // --binary; NULL-terminated, or NULL
    char **memories; // --memory FILE@ADDRESS; likewise
    char *symfs, *buildid_dir;
} ImageOptions;

typedef struct Catalog Catalog;
typedef struct SearchPlaces SearchPlaces;

Catalog *catalog_new(const Recording *recording, const ImageOptions *options, GError **error);
void catalog_free(Catalog *catalog);

// Binary *, by id.
const GPtrArray *catalog_binaries(const Catalog *catalog);

// The binary of a TASK_MAP change, added at first sight. NULL when ids have run out.
Binary *catalog_add_mapped(Catalog *catalog, const TaskChange *change);
// Adds a binary for some of the code that a process generated, for the caller to fill. NULL when ids run low.
Binary *catalog_add_generated(Catalog *catalog, const TaskChange *jitdump);
// Adds the binary of the kernel's generated code. NULL if there is no sign of any.
Binary *catalog_add_dynamic_kernel(Catalog *catalog);
// Adds each --binary that no mapping so far has matched.
void catalog_add_unmapped(Catalog *catalog);
// Adds the file of a --memory option.
Binary *catalog_add_memory(Catalog *catalog, const char *option, GError **error);

const SearchPlaces *catalog_places(const Catalog *catalog);
// For what goes wrong while the image is made. catalog_add_notes() passes them on.
Notes *catalog_notes(Catalog *catalog);

void catalog_add_notes(const Catalog *catalog, Notes *notes);

// Whether the change maps a file that `perf inject --jit` wrote for one generated function.
bool catalog_is_jit_file(const TaskChange *change);
