// A compilation unit's line table. libdw's reader is no use here: it refuses a table with a discriminator of
// more than 24 bits, and so every one that was built with pseudo probes.
// Callers serialise all calls for one DWARF file.
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

// The addresses that contain code. Linkers keep the DWARF of discarded functions, with addresses outside
// these.
typedef struct {
    uint64_t start, end;
} CodeBounds;

typedef struct LineTable LineTable;

// A damaged table gives the rows that come before the damage.
LineTable *line_table_read(Dwarf_Die *unit, CodeBounds bounds);
void line_table_free(LineTable *table);

typedef struct {
    uint64_t address;
    uint32_t file, line, discriminator;
} LineRow;

// NULL when no row covers the address.
const LineRow *line_table_row(const LineTable *table, uint64_t address);
// The whole path, interned. NULL when there is no such file.
const char *line_table_file(LineTable *table, uint64_t index);
