// The sections that follow the records of a perf.data file.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint64_t offset, size;
} Section;

// Appends them to the file and returns their bits. `traces` has the Section of each AUXTRACE record.
uint64_t perf_features_write(FILE *file, const GArray *traces);
