#include "ui/cli/table.h"

#include "decode/input/recording.h"
#include "model/text/escape.h"
#include "model/text/quantity.h"
#include "ui/cli/output.h"

#include <string.h>

#define MEASURED_LINES 2000 // this many lines set the widths before the first is written
#define MAX_WIDTH 60        // a longer cell shifts the rest of its own row, and does not widen the column
#define FLUSH_BYTES 65536
#define GUTTER 2 // spaces between columns

struct Table {
    const Column *columns;
    size_t count;
    bool json, has_failed, has_heading;

    size_t next;  // the column of the next cell
    size_t cells; // shown so far in this row
    uint64_t rows, lines;
    char *extension; // what table_extend_row() has given the next row, or NULL

    // Text rows are collected in `pending` with tabs between the cells, which an escaped cell never
    // contains. They are aligned when they are flushed.
    GString *pending, *aligned;
    size_t shown;    // the number of columns that text shows
    size_t *widths;  // per shown column
    bool *is_number; // per shown column

    // The last time that was formatted, since most rows of a flow repeat it.
    uint64_t time, time_start;
    Quantity time_text;
};

Table *table_new(const Column *columns, size_t count, bool json)
{
    Table *table = g_new(Table, 1);
    *table = (Table){.columns = columns,
                     .count = count,
                     .json = json,
                     .pending = g_string_new(NULL),
                     .aligned = g_string_new(NULL),
                     .widths = g_new0(size_t, count),
                     .is_number = g_new0(bool, count)};

    for (size_t i = 0; i < count; i++)
        if (columns[i].heading)
            table->is_number[table->shown++] = columns[i].is_number;
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;

    g_string_free(table->pending, true);
    g_string_free(table->aligned, true);
    g_free(table->extension);
    g_free(table->widths);
    g_free(table->is_number);
    g_free(table);
}

static void widen(Table *table, size_t column, size_t width)
{
    table->widths[column] = MAX(table->widths[column], MIN(width, MAX_WIDTH));
}

static void append_spaces(GString *text, size_t count)
{
    g_string_set_size(text, text->len + count);
    memset(text->str + text->len - count, ' ', count);
}

// Padding is added to `owed` and written only before the next text, so that no line ends in spaces.
static void align_cell(Table *table, size_t column, const char *cell, size_t length, size_t width,
                       size_t *owed)
{
    widen(table, column, width);
    size_t spare = table->widths[column] - MIN(width, table->widths[column]);
    bool is_number = table->is_number[column];

    if (is_number)
        *owed += spare;
    if (length > 0) {
        append_spaces(table->aligned, *owed);
        g_string_append_len(table->aligned, cell, (gssize)length);
        *owed = 0;
    }
    *owed += GUTTER + (is_number ? 0 : spare);
}

static void align_heading(Table *table)
{
    size_t owed = 0;
    for (size_t i = 0, column = 0; i < table->count; i++) {
        const char *heading = table->columns[i].heading;
        if (!heading)
            continue;
        g_autofree char *cell = g_strconcat(column == 0 ? "# " : "", heading, NULL);
        align_cell(table, column++, cell, strlen(cell), strlen(cell), &owed);
    }

    // If the first column is aligned to the right, its padding came before the '#'.
    *strchr(table->aligned->str, '#') = ' ';
    table->aligned->str[0] = '#';
    g_string_append_c(table->aligned, '\n');
}

// Aligns one pending line, and returns the start of the next.
static char *align_line(Table *table, char *line)
{
    char *end = strchr(line, '\n');
    if (*line == '#') {
        g_string_append_len(table->aligned, line, end + 1 - line);
        return end + 1;
    }

    *end = '\0';
    size_t owed = 0;
    for (size_t column = 0; line; column++) {
        const char *cell = strsep(&line, "\t");
        align_cell(table, column, cell, strlen(cell), escape_width(cell), &owed);
    }
    g_string_append_c(table->aligned, '\n');
    return end + 1;
}

static void flush(Table *table)
{
    GString *text = table->pending;
    if (!table->json && table->shown > 1) {
        if (!table->has_heading)
            align_heading(table);
        table->has_heading = true;

        for (char *line = text->str; *line;)
            line = align_line(table, line);
        text = table->aligned;
    }

    table->has_failed = !output_write(text->str, text->len);
    g_string_truncate(table->pending, 0);
    g_string_truncate(table->aligned, 0);
}

static void end_line(Table *table)
{
    table->lines++;
    if (table->lines >= MEASURED_LINES && table->pending->len >= FLUSH_BYTES)
        flush(table);
}

typedef struct {
    GString *text; // NULL if the column is left out
    size_t start;
} Cell;

static Cell begin_cell(Table *table)
{
    const Column *column = &table->columns[table->next];
    GString *text = table->pending;
    if (!(table->json ? column->key : column->heading))
        return (Cell){0};

    if (table->json) {
        if (table->cells > 0)
            g_string_append(text, ", \"");
        else
            g_string_append(text, table->rows > 0 ? ",\n{\"" : "[\n{\"");
        g_string_append(g_string_append(text, column->key), "\": ");
    } else if (table->cells > 0) {
        g_string_append_c(text, '\t');
    }

    table->cells++;
    return (Cell){.text = text, .start = text->len};
}

static void end_text_cell(Table *table, Cell cell)
{
    size_t column = table->cells - 1;

    // A row must not look like a comment.
    if (column == 0 && cell.text->str[cell.start] == '#') {
        g_string_erase(cell.text, (gssize)cell.start, 1);
        g_string_insert(cell.text, (gssize)cell.start, "\\x23");
    }

    if (table->shown > 1 && !table->has_heading)
        widen(table, column, escape_width(cell.text->str + cell.start));
}

static void end_cell(Table *table, Cell cell)
{
    if (cell.text && !table->json)
        end_text_cell(table, cell);

    table->next++;
    if (table->next < table->count)
        return;

    if (table->extension) {
        g_string_append(table->pending, table->extension);
        g_clear_pointer(&table->extension, g_free);
    }
    g_string_append_c(table->pending, table->json ? '}' : '\n');
    table->next = 0;
    table->cells = 0;
    table->rows++;
    end_line(table);
}

void table_extend_row(Table *table, const char *key, const char *value)
{
    g_assert(!table->extension);
    if (table->json)
        table->extension = g_strdup_printf(", \"%s\": %s", key, value);
}

void table_verbatim(Table *table, const char *text)
{
    Cell cell = begin_cell(table);
    if (cell.text)
        g_string_append(cell.text, text);
    end_cell(table, cell);
}

// Formats by hand, since printf would dominate the time of a long dump.
static inline void add_digits(Table *table, uint64_t value, unsigned base, bool quoted)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = '\0';
    if (quoted)
        *--first = '"';
    do {
        *--first = "0123456789abcdef"[value % base];
        value /= base;
    } while (value > 0);
    if (quoted)
        *--first = '"';
    table_verbatim(table, first);
}

void table_null(Table *table)
{
    table_verbatim(table, table->json ? "null" : "-");
}

void table_text(Table *table, const char *text)
{
    if (!text) {
        table_null(table);
        return;
    }

    Cell cell = begin_cell(table);
    if (cell.text && table->json)
        escape_append_json(cell.text, text);
    else if (cell.text)
        escape_append(cell.text, text);
    end_cell(table, cell);
}

void table_count(Table *table, uint64_t count)
{
    if (table->json)
        add_digits(table, count, 10, false);
    else
        table_verbatim(table, quantity_count(count).text);
}

void table_count_if(Table *table, bool is_known, uint64_t count)
{
    if (is_known)
        table_count(table, count);
    else
        table_null(table);
}

void table_id(Table *table, int64_t id)
{
    if (id < 0)
        table_null(table);
    else
        add_digits(table, (uint64_t)id, 10, false);
}

void table_address(Table *table, uint64_t value)
{
    add_digits(table, value, 16, table->json);
}

void table_flag(Table *table, bool flag)
{
    if (table->json)
        table_verbatim(table, flag ? "true" : "false");
    else
        table_verbatim(table, flag ? "yes" : "no");
}

void table_duration(Table *table, uint64_t ns)
{
    if (table->json)
        table_count(table, ns);
    else
        table_verbatim(table, quantity_duration(ns).text);
}

static const char *time_text(Table *table, uint64_t time, uint64_t start)
{
    if (table->time != time || table->time_start != start)
        table->time_text = quantity_offset(time, start);
    table->time = time;
    table->time_start = start;
    return table->time_text.text;
}

void table_time(Table *table, uint64_t time, uint64_t start)
{
    if (time == NO_TIME || time == END_OF_TIME)
        table_null(table);
    else if (table->json)
        table_count(table, time);
    else
        table_verbatim(table, time_text(table, time, start));
}

void table_comment(Table *table, const char *format, ...)
{
    if (table->json)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    escape_append(g_string_append(table->pending, "# "), text);
    g_string_append_c(table->pending, '\n');
    end_line(table);
}

bool table_has_failed(const Table *table)
{
    return table->has_failed;
}

uint64_t table_row_count(const Table *table)
{
    return table->rows;
}

bool table_finish(Table *table, GError **error)
{
    if (table->json)
        g_string_append(table->pending, table->rows > 0 ? "\n]\n" : "[]\n");
    flush(table);
    return output_check(error);
}
