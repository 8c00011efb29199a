#include "decode/input/script/line.h"

#include "decode/input/script/branches.h"

// perf pads its columns, and their widths tell bare numbers apart.
enum {
    TID_WIDTH = 5,
    WIDEST_TID = 7,
    PERIOD_WIDTH = 10,
    MISC_WIDTH = 6,
    ADDRESS_WIDTH = 16,
    MOST_WORDS = 64,
    NANOSECOND_DIGITS = 9,
};

typedef struct {
    Bytes text;
    size_t width; // with the space before it
} Word;

typedef struct {
    Word at[MOST_WORDS];
    size_t count;
    bool has_arrow;
    bool has_later_column; // one of those that come after the ip, whose words are left out
} Words;

Columns columns_none(void)
{
    Bytes empty = bytes_of(NULL, 0);
    return (Columns){.comm = empty,
                     .event = empty,
                     .ip = {.label = empty, .build_id = empty},
                     .pid = NO_ID,
                     .tid = NO_ID,
                     .cpu = NO_ID};
}

static bool is_decimal(Bytes word, uint64_t *value)
{
    return text_decimal(&word, value) && bytes_left(&word) == 0;
}

// Steps over text of the given form, in which '9' stands for any digit.
static bool accept_form(Bytes *text, const char *form)
{
    Bytes rest = *text;
    for (; *form; form++) {
        uint8_t character = bytes_u8(&rest);
        if (*form == '9' ? !g_ascii_isdigit(character) : character != (uint8_t)*form)
            return false;
    }
    *text = rest;
    return true;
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

static size_t find_last_address(const Words *words, size_t first, size_t least_width, Columns *columns)
{
    for (size_t i = words->count; i-- > first;) {
        bool is_period = i + 2 == words->count && text_ends_with(words->at[i + 1].text, ":");
        if (words->at[i].width >= least_width && !is_period &&
            address_read_word(words->at[i].text, &columns->ip))
            return i;
    }
    return words->count;
}

// The index of the ip. A data address and weights come before it, and a physical address after it, all padded
// alike. But perf puts one more space before the ip.
static size_t find_ip(const Words *words, size_t first, Columns *columns)
{
    size_t ip = find_last_address(words, first, ADDRESS_WIDTH + 1, columns);
    return ip < words->count ? ip : find_last_address(words, first, ADDRESS_WIDTH, columns);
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
        address_read_word(words->at[event_end].text, &columns->ip))
        ip = event_end;

    columns->has_ip = ip < words->count;
    if (!columns->has_ip)
        columns->ip = columns_none().ip;
    if (!columns->is_certain) {
        read_unmarked_columns(words, ip, columns);
        return;
    }

    if (next < ip && is_decimal(words->at[next].text, &columns->period))
        next++;
    read_event(words, next, event_end, columns);
}

// The `misc` column: letters for the privilege level and the kind of record, padded on the right.
static bool accept_misc(Bytes *text)
{
    Bytes column = bytes_slice(*text, 0, MISC_WIDTH);
    size_t letters = 0;
    while (letters < bytes_left(&column) && column.at[letters] && strchr("KUHGgMESp", column.at[letters]))
        letters++;
    bytes_skip(&column, letters);
    column = text_trim(column);
    if (letters == 0 || letters == MISC_WIDTH || bytes_left(&column) > 0)
        return false;

    bytes_skip(text, letters);
    return true;
}

// Steps over a column that could be taken for part of a name: `machine_pid`, `vcpu`, `misc` or `tod`.
static bool skip_unused_column(Bytes *text)
{
    if (text_accept(text, "VM:") || accept_form(text, "VCPU:9") || accept_form(text, "9999-99-99 99:99:99")) {
        text_word(text);
        return true;
    }
    return accept_misc(text);
}

static bool begins_later_column(Bytes word)
{
    return text_equals(word, "insn:") || text_equals(word, "ilen:") || text_equals(word, "IPC:") ||
           accept_form(&word, "ABI:9");
}

// Splits the line into words, up to any branch entries or "PERF_RECORD_".
static void split_words(Bytes *text, Words *words)
{
    words->count = 0;
    words->has_arrow = words->has_later_column = false;
    while (true) {
        size_t before = bytes_left(text);
        text_skip_space(text);
        Bytes ahead = *text;
        if (bytes_left(text) == 0 || branches_begin(ahead) || text_accept(&ahead, "PERF_RECORD_"))
            return;
        if (skip_unused_column(text))
            continue;

        Bytes word = text_word(text);
        words->has_arrow |= text_equals(word, "=>");
        words->has_later_column |= begins_later_column(word);
        if (words->count < MOST_WORDS && !words->has_later_column)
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
    g_assert(words->count > 0);
    const Word *first = &words->at[0];
    bool is_indented = first->text.at > text.at;
    if (is_tid_column(text, first) && words->count == 1) {
        line->columns = columns_none();
        read_tid(first->text, &line->columns);
        return LINE_HEADING;
    }

    if (!is_indented && words->count == 1 && is_decimal(first->text, &line->repeat))
        return LINE_REPEAT;

    bool may_be_frame = is_indented && address_read_word(first->text, &line->frame);
    if (!may_be_frame || bytes_peek(&text) != '\t') {
        read_columns(words, false, &line->columns);
        if (line->columns.is_certain)
            return LINE_HEADING;
        bool looks_like_columns = line->columns.has_ip || line->columns.has_tid ||
                                  text_ends_with(text, " ") || text_ends_with(text, " \r");
        if (!may_be_frame || !has_callchains || is_tid_column(text, first))
            return looks_like_columns ? LINE_HEADING : LINE_FOREIGN;
    }
    line->frame.label = text_trim((Bytes){.at = first->text.end, .end = text.end});
    return LINE_FRAME;
}

// The lines of `brstackinsn` and `brstackdisasm`: "main+12:", an address and a tab, or a remark.
static bool is_listing(Bytes text)
{
    uint64_t address;
    if (!text_accept(&text, "\t"))
        return false;
    if (bytes_peek(&text) == ' ')
        return false; // the padding of a frame

    Bytes rest = text;
    if (text_hex(&rest, &address) && rest.at - text.at == ADDRESS_WIDTH && bytes_peek(&rest) != '+')
        return bytes_peek(&rest) == '\t';
    return text_ends_with(text_trim(text), ":") || text_accept(&text, "...") ||
           text_accept(&text, "mismatch of LBR");
}

// The line of `srcline`: two spaces, and "FILE:LINE", "SYMBOL+OFFSET" or "FILE[ADDRESS]".
static bool is_source_line(Bytes text, const Words *words)
{
    if (!text_accept(&text, "  ") || text_is_space(bytes_peek(&text)) || words->count == 0)
        return false;
    Columns columns;
    read_columns(words, false, &columns);
    if (columns.is_certain || columns.has_tid || (words->count > 1 && words->at[1].width > ADDRESS_WIDTH + 1))
        return false;

    for (size_t i = 0; i < words->count; i++) {
        Bytes word = words->at[i].text;
        const uint8_t *digits = word.end;
        while (digits > word.at && (g_ascii_isdigit(digits[-1]) || digits[-1] == '?'))
            digits--;
        if (text_ends_with(word, "]") || (digits > word.at && digits < word.end && strchr(":+", digits[-1])))
            return true;
    }
    return false;
}

// The line of `metric` repeats the sample's first columns.
static bool is_metric(const Words *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (text_equals(words->at[i].text, "metric:"))
            return true;
    return false;
}

// Whether the text has the flags of a branch entry, as in "/P/-/-/".
static bool has_branch_flags(Bytes text)
{
    Bytes before;
    return text_seek(&text, "/-/-/", &before);
}

static LineKind classify(Bytes text, bool has_callchains, ScriptLine *line)
{
    Bytes *rest = &line->rest;
    *rest = text_trim(text);
    if (bytes_left(rest) == 0)
        return LINE_BLANK;
    if (text_accept(rest, "#") || text_accept(rest, "//"))
        return LINE_COMMENT;

    if (line->is_tabbed && address_read_word(*rest, &line->frame)) // by far the most common line
        return LINE_FRAME;
    if (bytes_peek(&text) == '|' || is_listing(text)) { // `srccode` prints "|LINE TEXT"
        rest->at = rest->end;
        return LINE_DETAIL;
    }

    rest->at = text.at;
    Words words;
    split_words(rest, &words);
    line->has_arrow = words.has_arrow;
    line->has_named_branches = bytes_left(rest) == 0 && has_branch_flags(text);
    if (is_metric(&words) || is_source_line(text, &words))
        return LINE_DETAIL;
    if (bytes_left(rest) == 0) {
        if (words.count == 0)
            return words.has_later_column ? LINE_BRANCHES : LINE_BLANK;
        return classify_words(text, &words, has_callchains, line);
    }

    bool is_record = text_accept(rest, "PERF_RECORD_");
    if (!is_record && words.count == 0)
        return LINE_BRANCHES;
    read_columns(&words, !is_record, &line->columns);
    return is_record ? LINE_RECORD : LINE_HEADING;
}

__attribute__((flatten)) void line_read(Bytes *text, bool has_callchains, ScriptLine *line)
{
    line->is_tabbed = bytes_peek(text) == '\t';
    line->is_spaced = bytes_peek(text) == ' ';
    line->has_arrow = line->has_named_branches = false;
    line->kind = classify(bytes_split(text, '\n'), has_callchains, line);
}
