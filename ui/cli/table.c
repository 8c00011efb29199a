#include "ui/cli/table.h"

#include "decode/input/recording.h"
#include "model/text/digits.h"
#include "model/text/escape.h"
#include "model/text/quantity.h"
#include "ui/cli/output.h"

#include <string.h>

#define MEASURED_LINES 2000 // this many lines set the widths before the first is written
#define MAX_WIDTH 60        // a longer cell shifts the rest of its own row, and does not widen the column
#define FLUSH_BYTES 65536
#define GUTTER 2 // spaces between columns

typedef struct {
    const char *text; // escaped; it need not end in '\0'
    size_t length, width;
} Cell;

struct Table {
    const Column *columns;
    size_t count;
    bool json, has_failed;

    size_t next;  // the column of the next cell
    size_t cells; // shown so far in this row
    uint64_t rows, lines;
    char *extension; // what table_extend_row() has given the next row, or NULL

    // The first rows of text wait here until they have set the widths, with tabs between the cells, which an
    // escaped cell never contains. NULL from then on, and where nothing is aligned.
    GString *measured;
    GString *ready;   // to be written
    GString *escaped; // scratch

    size_t owed;     // spaces before the next text of this line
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
                     .ready = g_string_new(NULL),
                     .escaped = g_string_new(NULL),
                     .widths = g_new0(size_t, count),
                     .is_number = g_new0(bool, count)};

    for (size_t i = 0; i < count; i++)
        if (columns[i].heading)
            table->is_number[table->shown++] = columns[i].is_number;
    if (!json && table->shown > 1)
        table->measured = g_string_new(NULL);
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;

    if (table->measured)
        g_string_free(table->measured, true);
    g_string_free(table->ready, true);
    g_string_free(table->escaped, true);
    g_free(table->extension);
    g_free(table->widths);
    g_free(table->is_number);
    g_free(table);
}

static void widen(Table *table, size_t column, size_t width)
{
    table->widths[column] = MAX(table->widths[column], MIN(width, MAX_WIDTH));
}

// Lengthens the text, and returns the start of the new bytes. GString's own functions cost more than a cell
// does.
static inline char *extend(GString *text, size_t count)
{
    size_t before = text->len;
    if (G_UNLIKELY(before + count >= text->allocated_len))
        g_string_set_size(text, before + count);
    text->len = before + count;
    text->str[text->len] = '\0';
    return text->str + before;
}

static inline void append(GString *text, const char *bytes, size_t count)
{
    memcpy(extend(text, count), bytes, count);
}

// Padding is owed until the next text comes, so that no line ends in spaces.
static void align_cell(Table *table, size_t column, Cell cell)
{
    widen(table, column, cell.width);
    size_t spare = table->widths[column] - MIN(cell.width, table->widths[column]);
    bool is_number = table->is_number[column];

    if (column == 0)
        table->owed = 0;
    if (is_number)
        table->owed += spare;
    if (cell.length > 0) {
        char *added = extend(table->ready, table->owed + cell.length);
        memset(added, ' ', table->owed);
        memcpy(added + table->owed, cell.text, cell.length);
        table->owed = 0;
    }
    table->owed += GUTTER + (is_number ? 0 : spare);
}

static Cell escaped_cell(const char *text)
{
    return (Cell){.text = text, .length = strlen(text), .width = escape_width(text)};
}

static void align_heading(Table *table)
{
    for (size_t i = 0, column = 0; i < table->count; i++) {
        const char *heading = table->columns[i].heading;
        if (!heading)
            continue;
        g_autofree char *text = g_strconcat(column == 0 ? "# " : "", heading, NULL);
        align_cell(table, column++, escaped_cell(text));
    }

    // If the first column is aligned to the right, its padding came before the '#'.
    *strchr(table->ready->str, '#') = ' ';
    table->ready->str[0] = '#';
    g_string_append_c(table->ready, '\n');
}

// Aligns the heading and the lines that have been measured. Later rows are aligned as they come.
static void end_measuring(Table *table)
{
    g_autoptr(GString) measured = g_steal_pointer(&table->measured);
    align_heading(table);
    for (char *rest = measured->str; *rest;) {
        char *line = strsep(&rest, "\n");
        if (*line == '#') {
            g_string_append(table->ready, line);
        } else {
            for (size_t column = 0; line; column++)
                align_cell(table, column, escaped_cell(strsep(&line, "\t")));
        }
        g_string_append_c(table->ready, '\n');
    }
}

static void flush(Table *table)
{
    if (table->measured)
        end_measuring(table);
    table->has_failed = !output_write(table->ready->str, table->ready->len);
    g_string_truncate(table->ready, 0);
}

// Where the next text goes.
static GString *open_text(const Table *table)
{
    return table->measured ? table->measured : table->ready;
}

static void end_line(Table *table)
{
    table->lines++;
    if (table->lines >= MEASURED_LINES && open_text(table)->len >= FLUSH_BYTES)
        flush(table);
}

static void end_row(Table *table)
{
    if (table->extension) {
        g_string_append(table->ready, table->extension);
        g_clear_pointer(&table->extension, g_free);
    }
    *extend(open_text(table), 1) = table->json ? '}' : '\n';
    table->next = 0;
    table->cells = 0;
    table->rows++;
    end_line(table);
}

static void write_member(Table *table, const char *key, Cell cell)
{
    if (table->cells > 0)
        append(table->ready, ", \"", 3);
    else
        g_string_append(table->ready, table->rows > 0 ? ",\n{\"" : "[\n{\"");
    append(table->ready, key, strlen(key));
    append(table->ready, "\": ", 3);
    append(table->ready, cell.text, cell.length);
}

static void write_text_cell(Table *table, Cell cell)
{
    // A row must not look like a comment.
    g_autofree char *disguised = NULL;
    if (table->cells == 0 && cell.length > 0 && *cell.text == '#') {
        disguised = g_strdup_printf("\\x23%.*s", (int)cell.length - 1, cell.text + 1);
        cell = escaped_cell(disguised);
    }

    if (table->measured) {
        widen(table, table->cells, cell.width);
        append(table->measured, "\t", table->cells > 0);
        append(table->measured, cell.text, cell.length);
    } else if (table->shown > 1) {
        align_cell(table, table->cells, cell);
    } else {
        append(table->ready, cell.text, cell.length);
    }
}

static void add_cell(Table *table, Cell cell)
{
    const Column *column = &table->columns[table->next++];
    if (table->json && column->key) {
        write_member(table, column->key, cell);
        table->cells++;
    } else if (!table->json && column->heading) {
        write_text_cell(table, cell);
        table->cells++;
    }

    if (table->next == table->count)
        end_row(table);
}

static void add_ascii(Table *table, const char *text, size_t length)
{
    add_cell(table, (Cell){.text = text, .length = length, .width = length});
}

static void add_quantity(Table *table, Quantity quantity)
{
    add_ascii(table, quantity.text, strlen(quantity.text));
}

void table_extend_row(Table *table, const char *key, const char *value)
{
    g_assert(!table->extension);
    if (table->json)
        table->extension = g_strdup_printf(", \"%s\": %s", key, value);
}

void table_verbatim(Table *table, const char *text)
{
    add_cell(table, escaped_cell(text));
}

static inline void add_digits(Table *table, uint64_t value, unsigned base, bool quoted)
{
    char text[MAX_DIGITS + 2] = "\"";
    char *end = digits_write(text + quoted, value, base, 1);
    if (quoted)
        *end++ = '"';
    add_ascii(table, text, (size_t)(end - text));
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

    size_t plain = table->json ? 0 : escape_plain_length(text);
    if (!table->json && text[plain] == '\0') {
        add_ascii(table, text, plain);
        return;
    }

    GString *escaped = g_string_truncate(table->escaped, 0);
    if (table->json) {
        escape_append_json(escaped, text);
        add_cell(table, (Cell){.text = escaped->str, .length = escaped->len});
    } else {
        escape_append(escaped, text);
        table_verbatim(table, escaped->str);
    }
}

void table_count(Table *table, uint64_t count)
{
    if (table->json)
        add_digits(table, count, 10, false);
    else
        add_quantity(table, quantity_count(count));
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
        add_quantity(table, quantity_duration(ns));
}

static Quantity time_text(Table *table, uint64_t time, uint64_t start)
{
    if (table->time != time || table->time_start != start)
        table->time_text = quantity_offset(time, start);
    table->time = time;
    table->time_start = start;
    return table->time_text;
}

void table_time(Table *table, uint64_t time, uint64_t start)
{
    if (time == NO_TIME || time == END_OF_TIME)
        table_null(table);
    else if (table->json)
        table_count(table, time);
    else
        add_quantity(table, time_text(table, time, start));
}

void table_comment(Table *table, const char *format, ...)
{
    if (table->json)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    escape_append(g_string_append(open_text(table), "# "), text);
    g_string_append_c(open_text(table), '\n');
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
        g_string_append(table->ready, table->rows > 0 ? "\n]\n" : "[]\n");
    flush(table);
    return output_check(error);
}
