// Prints rows on standard output, as aligned text or as a JSON array of objects. Rows are streamed, so the
// first rows set the columns' widths. In text, each line that is not a row starts with '#'.
#pragma once

#include "decode/error.h"

#include <stdint.h>

typedef struct {
    const char *key;     // in JSON; NULL leaves the column out of JSON
    const char *heading; // in text; NULL leaves the column out of text
    bool is_number;      // aligned to the right
} Column;

typedef struct Table Table;

// The columns must outlive the table.
Table *table_new(const Column *columns, size_t count, bool json);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

// Each of these adds the next cell, whether or not its column is shown. The last cell ends the row.
void table_null(Table *table);                    // "-" in text
void table_text(Table *table, const char *text);  // escaped here; NULL is null
void table_count(Table *table, uint64_t count);   // with commas in text
void table_id(Table *table, int64_t id);          // NO_ID is null
void table_address(Table *table, uint64_t value); // in hex without 0x; a string in JSON
void table_flag(Table *table, bool flag);         // "yes" or "no" in text
void table_duration(Table *table, uint64_t ns);   // with a unit in text
void table_count_if(Table *table, bool is_known, uint64_t count);
// For text that needs no escaping. In JSON it must be a whole value, such as an array.
void table_verbatim(Table *table, const char *text);
// In text, an offset from `start`, as --time takes it. NO_TIME and END_OF_TIME are null.
void table_time(Table *table, uint64_t time, uint64_t start);

// In JSON, gives the next row one more member after its columns. `value` is a whole JSON value.
void table_extend_row(Table *table, const char *key, const char *value);

// A line between rows, in text only. It is escaped here.
void table_comment(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

// True once a write has failed, so that the caller can stop making rows.
bool table_has_failed(const Table *table);
uint64_t table_row_count(const Table *table);
// Writes the remaining rows, and fails if any write did.
bool table_finish(Table *table, GError **error);
