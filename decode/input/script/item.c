#include "decode/input/script/item.h"

// The state of reading an item's lines.
typedef struct {
    ScriptItem *item;
    const AddressVisitor *frames;
    bool has_begun, chain_has_ended;
    bool chain_is_tabbed;   // as perf prints it, so a line that begins with a space is not a frame
    PrintedAddress inlined; // an inlined frame that is held back; its number is 0 if there is none
} ItemReading;

void skipped_lines_add(SkippedLines *skipped, uint64_t count, const uint8_t *line)
{
    if (!skipped->first)
        skipped->first = line;
    skipped->count += count;
}

static void visit(const ItemReading *reading, PrintedAddress frame)
{
    if (reading->frames)
        reading->frames->visit(frame, reading->frames->context);
}

// perf lists the functions inlined at an address before the real frame, each with the same address. So an
// inlined frame counts only if no real frame of its address follows.
static void take_frame(ItemReading *reading, const ScriptLine *line)
{
    if (reading->inlined.number != 0 && reading->inlined.number != line->frame.number)
        visit(reading, reading->inlined);
    reading->inlined.number = 0;

    if (text_ends_with(line->frame.label, "(inlined)"))
        reading->inlined = line->frame;
    else
        visit(reading, line->frame);

    ScriptItem *item = reading->item;
    reading->has_begun = item->is_sample = true;
    reading->chain_is_tabbed = line->is_tabbed;
    item->has_build_ids |= bytes_left(&line->frame.build_id) > 0;
    item->frame_count++;
}

// After a call chain, the sample's later columns are on one more line, which can look like anything.
static bool follows_chain(const ItemReading *reading, const ScriptLine *line)
{
    if (!reading->chain_is_tabbed || reading->chain_has_ended || !line->is_spaced)
        return false;
    if (line->kind == LINE_HEADING)
        return !line->columns.is_certain && bytes_left(&line->rest) == 0;
    return line->kind == LINE_FRAME || line->kind == LINE_FOREIGN;
}

// Whether the item's heading had an ip, and nothing more. What looked like an ip was another column if perf's
// frames follow at once.
static bool has_lone_ip(const ItemReading *reading)
{
    return reading->item->columns.has_ip && reading->item->frame_count == 0;
}

static bool begins_another(const ItemReading *reading, const ScriptLine *line)
{
    if (has_lone_ip(reading))
        return line->kind != LINE_DETAIL && !(line->kind == LINE_FRAME && line->is_tabbed);
    if (line->kind == LINE_FRAME)
        return reading->chain_has_ended;
    return reading->has_begun &&
           (line->kind == LINE_HEADING || line->kind == LINE_REPEAT || line->kind == LINE_RECORD);
}

// Adds a line to the item. True if that completes it.
static bool take_line(ItemReading *reading, const ScriptLine *line)
{
    ScriptItem *item = reading->item;
    item->has_arrow |= line->has_arrow;
    item->has_named_branches |= line->has_named_branches;

    switch (line->kind) {
    case LINE_BLANK:
        reading->chain_has_ended = item->frame_count > 0;
        return false;
    case LINE_REPEAT:
        item->repeat = line->repeat;
        return false;
    case LINE_FRAME:
        take_frame(reading, line);
        return false;
    case LINE_HEADING:
        item->columns = line->columns;
        item->branches = line->rest;
        item->has_build_ids = bytes_left(&line->columns.ip.build_id) > 0;
        item->is_sample = line->columns.is_certain || line->columns.has_ip || bytes_left(&line->rest) > 0;
        reading->has_begun = true;
        return bytes_left(&line->rest) > 0;
    case LINE_BRANCHES:
    case LINE_DETAIL:
        item->branches = line->rest;
        item->is_sample |= bytes_left(&line->rest) > 0;
        return line->kind == LINE_BRANCHES || bytes_left(&line->rest) > 0;
    case LINE_RECORD:
        item->record = *line;
        item->is_record = true;
        return true;
    default:
        return false;
    }
}

void item_read(Bytes *text, bool has_callchains, const AddressVisitor *frames, ScriptItem *item)
{
    *item = (ScriptItem){.columns = columns_none(), .repeat = 1, .branches = bytes_of(NULL, 0)};
    ItemReading reading = {.item = item, .frames = frames};
    const uint8_t *last_heading = text->at; // the heading to report if the item turns out to be no sample

    for (bool is_complete = false; !is_complete && bytes_left(text) > 0;) {
        Bytes rest = *text;
        ScriptLine line;
        line_read(&rest, has_callchains, &line);
        if (follows_chain(&reading, &line))
            line.kind = LINE_BRANCHES;
        if (begins_another(&reading, &line))
            break;

        if (line.kind == LINE_FOREIGN)
            skipped_lines_add(&item->skipped_lines, 1, text->at);
        else if (line.kind == LINE_HEADING)
            last_heading = text->at;
        is_complete = take_line(&reading, &line);
        *text = rest;
    }

    if (reading.inlined.number != 0)
        visit(&reading, reading.inlined);
    if (reading.has_begun && !item->is_sample)
        skipped_lines_add(&item->skipped_lines, 1, last_heading);
}
