#include "decode/input/script/line.h"

// perf pads its columns, and their widths tell bare numbers apart.
enum {
    TID_WIDTH = 5,
    WIDEST_TID = 7,
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
    MOST_WORDS = 20,
    NANOSECOND_DIGITS = 9,
};

typedef struct {
    Bytes text;
    size_t width; // with the space before it
} Word;

typedef struct {
    Word at[MOST_WORDS];
    size_t count;
} Words;

Columns columns_none(void)
{
    Bytes empty = bytes_of(NULL, 0);
    return (Columns){.comm = empty, .event = empty, .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
}

static bool is_hex(Bytes word, uint64_t *value)
{
    return text_hex(&word, value) && bytes_left(&word) == 0;
}

static bool is_decimal(Bytes word, uint64_t *value)
{
    return text_decimal(&word, value) && bytes_left(&word) == 0;
}

static bool starts_branch(Bytes text)
{
    uint64_t from;
    return text_accept_hex_prefix(&text) && text_hex(&text, &from) &&
           (bytes_peek(&text) == '/' || bytes_peek(&text) == '(');
}

static bool read_ids(Bytes word, Columns *columns)
{
    int32_t pid, tid;
    if (!text_id_pair(&word, "/", &pid, &tid) || bytes_left(&word) > 0)
        return false;

    columns->pid = pid;
    columns->tid = tid;
    columns->has_tid = true;
    return true;
}

static bool read_tid(Bytes word, Columns *columns)
{
    int32_t tid;
    if (!text_id(&word, &tid) || bytes_left(&word) > 0)
        return false;

    columns->tid = tid;
    columns->has_tid = true;
    return true;
}

static bool read_cpu(Bytes word, Columns *columns)
{
    int32_t cpu;
    if (!text_accept(&word, "[") || !text_id(&word, &cpu) || !text_equals(word, "]"))
        return false;
    columns->cpu = cpu;
    return true;
}

// Reads "SECONDS.FRACTION:".
static bool read_time(Bytes word, Columns *columns)
{
    uint64_t seconds, fraction;
    if (!text_decimal(&word, &seconds) || !text_accept(&word, "."))
        return false;
    size_t digits = bytes_left(&word) - 1;
    if (!text_decimal(&word, &fraction) || !text_equals(word, ":") || digits > NANOSECOND_DIGITS)
        return false;

    for (; digits < NANOSECOND_DIGITS; digits++)
        fraction *= 10;
    columns->time = seconds * 1000000000 + fraction;
    columns->has_time = true;
    return true;
}

static Bytes span_of(const Words *words, size_t first, size_t end)
{
    if (first >= end)
        return bytes_of(NULL, 0);
    return (Bytes){.at = words->at[first].text.at, .end = words->at[end - 1].text.end};
}

// Reads the words before `end` as a task's name, which may contain spaces, and perhaps a tid.
static void read_task(const Words *words, size_t end, Columns *columns)
{
    if (!columns->has_tid && end > 0 && read_tid(words->at[end - 1].text, columns))
        end--;
    columns->comm = span_of(words, 0, end);
}

// Reads the columns that their punctuation marks (pid/tid, CPU and time), and the name before them.
// Gives the index of the next word, or 0 if the line has none of these columns.
static size_t read_marked_columns(const Words *words, Columns *columns)
{
    size_t first = 0, end = 0;
    for (size_t i = 0; i < words->count && !columns->has_time; i++) {
        Bytes word = words->at[i].text;
        if (read_ids(word, columns)) // what came before was part of the name
            first = i;
        else if (read_cpu(word, columns) || read_time(word, columns))
            first = end > 0 ? first : i;
        else
            continue;
        end = i + 1;
    }

    if (end > 0)
        read_task(words, first, columns);
    columns->is_certain = end > 0;
    return end;
}

// The index of the ip: the last word that is padded like an address, since a data address comes before it.
static size_t find_ip(const Words *words, size_t first, Columns *columns)
{
    for (size_t i = words->count; i-- > first;)
        if (words->at[i].width >= ADDRESS_WIDTH && is_hex(words->at[i].text, &columns->ip))
            return i;
    return words->count;
}

// The index after the event's name, which ends in a colon; `first` if there is none.
static size_t find_event_end(const Words *words, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (text_ends_with(words->at[i].text, ":"))
            return i + 1;
    return first;
}

static void read_event(const Words *words, size_t first, size_t end, Columns *columns)
{
    columns->event = span_of(words, first, end);
    if (first < end)
        columns->event.end--;
}

// For a line without marked columns: reads the event, the period and the task backwards from word `end`.
static void read_unmarked_columns(const Words *words, size_t end, Columns *columns)
{
    size_t event_end = find_event_end(words, 0, end);
    if (event_end > 0) {
        end = event_end - 1;
        if (end > 0 && text_equals(words->at[end - 1].text, "raw")) // as in "raw 0x20c4:u:"
            end--;
        read_event(words, end, event_end, columns);
    }

    if (end > 0 && words->at[end - 1].width >= PERIOD_WIDTH &&
        is_decimal(words->at[end - 1].text, &columns->period))
        end--;
    read_task(words, end, columns);
}

static void read_columns(const Words *words, bool has_branches, Columns *columns)
{
    *columns = columns_none();
    size_t next = read_marked_columns(words, columns), ip = find_ip(words, next, columns);
    size_t event_end = find_event_end(words, next, ip);

    // Without padding, the address is the first word after the event.
    if (ip == words->count && event_end < ip && (has_branches || event_end > next || words->count == 1) &&
        is_hex(words->at[event_end].text, &columns->ip))
        ip = event_end;

    columns->has_ip = ip < words->count;
    if (!columns->has_ip)
        columns->ip = 0;
    if (!columns->is_certain) {
        read_unmarked_columns(words, ip, columns);
        return;
    }

    if (next < ip && is_decimal(words->at[next].text, &columns->period))
        next++;
    read_event(words, next, event_end, columns);
}

// Splits the line into words, up to any branch entries or "PERF_RECORD_".
static void split_words(Bytes *text, Words *words)
{
    words->count = 0;
    while (true) {
        size_t before = bytes_left(text);
        text_skip_space(text);
        Bytes ahead = *text;
        if (bytes_left(text) == 0 || starts_branch(ahead) || text_accept(&ahead, "PERF_RECORD_"))
            return;
        Bytes word = text_word(text);
        if (words->count < MOST_WORDS)
            words->at[words->count++] = (Word){.text = word, .width = before - bytes_left(text)};
    }
}

// perf ends the tid column with a space, which a repeat count or a frame lacks.
static bool is_tid_column(Bytes text, const Word *word)
{
    uint64_t tid;
    return bytes_peek(&text) != '\t' && word->width >= TID_WIDTH && word->width <= WIDEST_TID &&
           is_decimal(word->text, &tid) && word->text.end < text.end && *word->text.end == ' ';
}

// Classifies a line that has neither branch entries nor a record.
static LineKind classify_words(Bytes text, const Words *words, bool has_callchains, ScriptLine *line)
{
    const Word *first = &words->at[0];
    bool is_indented = first->text.at > text.at;
    if (is_tid_column(text, first) && words->count == 1) {
        line->columns = columns_none();
        read_tid(first->text, &line->columns);
        return LINE_HEADING;
    }

    if (!is_indented && words->count == 1 && is_decimal(first->text, &line->number))
        return LINE_REPEAT;

    bool may_be_frame = is_indented && is_hex(first->text, &line->number);
    if (!may_be_frame || bytes_peek(&text) != '\t') {
        read_columns(words, false, &line->columns);
        if (line->columns.is_certain)
            return LINE_HEADING;
        bool looks_like_columns = line->columns.has_ip || line->columns.has_tid ||
                                  text_ends_with(text, " ") || text_ends_with(text, " \r");
        if (!may_be_frame || !has_callchains || is_tid_column(text, first))
            return looks_like_columns ? LINE_HEADING : LINE_FOREIGN;
    }
    line->rest = text_trim((Bytes){.at = first->text.end, .end = text.end});
    return LINE_FRAME;
}

static LineKind classify(Bytes text, bool has_callchains, ScriptLine *line)
{
    Bytes *rest = &line->rest;
    *rest = text_trim(text);
    if (bytes_left(rest) == 0)
        return LINE_BLANK;
    if (text_accept(rest, "#") || text_accept(rest, "//"))
        return LINE_COMMENT;

    if (bytes_peek(&text) == '\t' && is_hex(*rest, &line->number)) { // by far the most common line
        rest->at = rest->end;
        return LINE_FRAME;
    }

    rest->at = text.at;
    Words words;
    split_words(rest, &words);
    if (bytes_left(rest) == 0)
        return words.count > 0 ? classify_words(text, &words, has_callchains, line) : LINE_BLANK;

    bool is_record = text_accept(rest, "PERF_RECORD_");
    if (!is_record && words.count == 0)
        return LINE_BRANCHES;
    read_columns(&words, !is_record, &line->columns);
    return is_record ? LINE_RECORD : LINE_HEADING;
}

__attribute__((flatten)) void line_read(Bytes *text, bool has_callchains, ScriptLine *line)
{
    line->kind = classify(bytes_split(text, '\n'), has_callchains, line);
}
