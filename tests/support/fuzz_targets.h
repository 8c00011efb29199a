// What `make fuzz` and the mutation test feed with arbitrary bytes. A target asserts what must hold for any
// input.
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    // `folder` is the target's own, for the files that it needs.
    void (*run)(const char *folder, GBytes *input);
    // Adds valid inputs (GBytes) to start from.
    void (*add_seeds)(GPtrArray *seeds);
    unsigned quick_rounds; // as many mutations as take a moment
} FuzzTarget;

// Ends with one that has no name.
extern const FuzzTarget fuzz_targets[];

GPtrArray *fuzz_target_seeds(const FuzzTarget *target);
