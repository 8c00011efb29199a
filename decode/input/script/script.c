#include "decode/input/script/script.h"

#include "decode/input/script/branches.h"
#include "decode/input/script/offsets.h"
#include "decode/input/script/records.h"

enum {
    SAMPLES_THAT_VOTE = 1000, // on whether frames are file offsets
};

#define MOST_REPEATS (UINT64_C(1) << 40) // keeps sums of counts within 64 bits

typedef struct {
    const Recording *recording;
    Bytes text;
    bool has_callchains;
    FileOffsets *offsets; // NULL unless frames name their files and are offsets in them
} Script;

// Lines that were not understood.
typedef struct {
    uint64_t count;
    const uint8_t *first;
} SkippedLines;

// The lines of one sample, or one record.
typedef struct {
    Columns columns;
    uint64_t repeat;
    size_t frame_count;
    Bytes branches;
    bool is_sample, is_record;
    ScriptLine record;
    SkippedLines skipped_lines;

    // Called for each frame, if set.
    void (*visit_frame)(PrintedFrame frame, void *context);
    void *context;
} ScriptItem;

static void add_skipped(SkippedLines *skipped_lines, uint64_t count, const uint8_t *line)
{
    if (!skipped_lines->first)
        skipped_lines->first = line;
    skipped_lines->count += count;
}

// The state of reading an item's lines.
typedef struct {
    bool has_begun, chain_has_ended;
    PrintedFrame inlined; // an inlined frame that is held back; its number is 0 if there is none
} ItemState;

static void visit(const ScriptItem *item, PrintedFrame frame)
{
    if (item->visit_frame)
        item->visit_frame(frame, item->context);
}

// perf lists the functions inlined at an address before the real frame, each with the same address. So an
// inlined frame counts only if no real frame of its address follows.
static void take_frame(ScriptItem *item, ItemState *state, const ScriptLine *line)
{
    PrintedFrame frame = {.number = line->number, .label = line->rest};
    if (state->inlined.number != 0 && state->inlined.number != frame.number)
        visit(item, state->inlined);
    state->inlined.number = 0;

    if (text_ends_with(frame.label, "(inlined)"))
        state->inlined = frame;
    else
        visit(item, frame);

    state->has_begun = item->is_sample = true;
    item->frame_count++;
}

static bool begins_another(const ItemState *state, LineKind kind)
{
    if (kind == LINE_FRAME)
        return state->chain_has_ended;
    return state->has_begun && (kind == LINE_HEADING || kind == LINE_REPEAT || kind == LINE_RECORD);
}

// Adds a line to the item. True if that completes it.
static bool take_line(ScriptItem *item, ItemState *state, const ScriptLine *line)
{
    switch (line->kind) {
    case LINE_BLANK:
        state->chain_has_ended = item->frame_count > 0;
        return false;
    case LINE_REPEAT:
        item->repeat = line->number;
        return false;
    case LINE_FRAME:
        take_frame(item, state, line);
        return false;
    case LINE_HEADING:
        item->columns = line->columns;
        item->branches = line->rest;
        state->has_begun = true;
        item->is_sample = line->columns.is_certain || line->columns.has_ip || bytes_left(&line->rest) > 0;
        return line->columns.has_ip || bytes_left(&line->rest) > 0;
    case LINE_BRANCHES:
        item->branches = line->rest;
        item->is_sample = true;
        return true;
    case LINE_RECORD:
        item->record = *line;
        item->is_record = true;
        return true;
    default:
        return false;
    }
}

static void read_item(const Script *script, Bytes *text, ScriptItem *item)
{
    item->columns = columns_none();
    item->repeat = 1;
    item->branches = bytes_of(NULL, 0);

    ItemState state = {0};
    const uint8_t *last_heading = text->at; // the heading to report if the item turns out to be no sample
    for (bool is_complete = false; !is_complete && bytes_left(text) > 0;) {
        Bytes rest = *text;
        ScriptLine line;
        line_read(&rest, script->has_callchains, &line);
        if (begins_another(&state, line.kind))
            break;

        if (line.kind == LINE_FOREIGN)
            add_skipped(&item->skipped_lines, 1, text->at);
        else if (line.kind == LINE_HEADING)
            last_heading = text->at;
        is_complete = take_line(item, &state, &line);
        *text = rest;
    }

    if (state.inlined.number != 0)
        visit(item, state.inlined);
    if (state.has_begun && !item->is_sample)
        add_skipped(&item->skipped_lines, 1, last_heading);
}

static void read_item_of(const Script *script, const SampleRef *ref, ScriptItem *item)
{
    Bytes text = script->text;
    bytes_skip(&text, ref->location);
    read_item(script, &text, item);
}

typedef struct {
    const Script *script;
    const SampleRef *ref;
    Sample *sample;
} SampleReading;

static void add_frame(PrintedFrame frame, void *context)
{
    const SampleReading *reading = context;
    const Script *script = reading->script;
    if (script->offsets)
        frame.number = file_offsets_resolve(script->offsets, frame, reading->ref->pid,
                                            recording_sample_map_time(script->recording, reading->ref));
    sample_add_frame(reading->sample, frame.number);
}

static void read_sample(const void *script, const SampleRef *ref, Sample *sample)
{
    SampleReading reading = {.script = script, .ref = ref, .sample = sample};
    ScriptItem item = {.visit_frame = add_frame, .context = &reading};
    read_item_of(script, ref, &item);
    sample->ip = sample->frame_count > 0 ? sample->frames[0] : item.columns.ip;
    sample->period = item.columns.period;
    sample->repeat = item.repeat;
    branches_read(item.branches, sample);
}

// What the lines have said about a thread so far.
typedef struct {
    int32_t tid, pid;
    const char *comm;
} ScriptTask;

// The state of the one pass that lists the samples.
typedef struct {
    Recording *recording;
    Script *script;
    GHashTable *tasks;         // ScriptTask, by tid
    GHashTable *event_by_name; // a uint32_t index
    uint32_t last_event;
    uint64_t last_time;
    SkippedLines skipped_lines;
    bool has_branches;
} ScriptIndex;

static ScriptTask *task_of(ScriptIndex *index, int32_t tid)
{
    ScriptTask *task = g_hash_table_lookup(index->tasks, &tid);
    if (!task) {
        task = g_memdup2(&(ScriptTask){.tid = tid, .pid = NO_ID, .comm = ""}, sizeof(ScriptTask));
        g_hash_table_add(index->tasks, task);
    }
    return task;
}

// Finds or adds the event, and makes it `last_event`.
static Event *event_named(ScriptIndex *index, Bytes name)
{
    GArray *events = index->recording->events;
    if (bytes_left(&name) == 0)
        name = bytes_of("samples", strlen("samples"));

    if (events->len == 0 || !text_equals(name, g_array_index(events, Event, index->last_event).name)) {
        Event event = {.name = storage_text(index->recording, name)};
        if (!g_hash_table_contains(index->event_by_name, event.name)) {
            g_hash_table_insert(index->event_by_name, (void *)event.name,
                                g_memdup2(&events->len, sizeof(uint32_t)));
            g_array_append_val(events, event);
        }
        index->last_event = *(uint32_t *)g_hash_table_lookup(index->event_by_name, event.name);
    }
    return &g_array_index(events, Event, index->last_event);
}

// Changes to tasks are ordered by time if the text has times, and otherwise by their position in it.
static uint64_t change_time(const ScriptIndex *index, uint64_t location)
{
    return index->recording->samples_have_time ? index->last_time : location + 1;
}

// For a thread whose name it does not know, perf prints ":TID".
static void note_name(ScriptIndex *index, ScriptTask *task, Bytes comm, uint64_t location)
{
    if (bytes_left(&comm) == 0 || bytes_peek(&comm) == ':' || text_equals(comm, task->comm))
        return;
    task->comm = storage_text(index->recording, comm);
    TaskChange change = {.time = change_time(index, location), .kind = TASK_RENAME, .name = task->comm};
    change.pid = task->pid;
    change.tid = task->tid;
    g_array_append_val(index->recording->changes, change);
}

static void add_sample(ScriptIndex *index, const ScriptItem *item, uint64_t location)
{
    Recording *recording = index->recording;
    const Columns *columns = &item->columns;
    Event *event = event_named(index, columns->event);
    event->samples++;
    event->branch_entries += branches_count(item->branches);
    event->has_branches |= bytes_left(&item->branches) > 0;
    event->has_callchain |= item->frame_count > 0;
    index->has_branches |= event->has_branches;

    SampleRef ref = {
        .time = columns->time,
        .location = location,
        .pid = columns->pid,
        .tid = columns->tid,
        .cpu = columns->cpu,
        .event = index->last_event,
    };
    if (ref.tid != NO_ID) {
        ScriptTask *task = task_of(index, ref.tid);
        if (ref.pid == NO_ID)
            ref.pid = task->pid;
        task->pid = ref.pid;
        note_name(index, task, columns->comm, location);
    }

    recording->samples_have_pid &= ref.pid != NO_ID || (columns->has_tid && ref.tid <= 0);
    recording->samples_have_tid |= columns->has_tid;
    recording->samples_have_cpu |= ref.cpu != NO_ID;
    recording->frames_may_be_offsets |= item->frame_count > 0;
    g_array_append_val(recording->samples, ref);
}

// The default columns have no pid, so a thread's process is known only from the records.
static bool add_record(ScriptIndex *index, ScriptLine *record, uint64_t location)
{
    GArray *changes = index->recording->changes;
    size_t count = changes->len;
    if (record->columns.pid == NO_ID)
        record->columns.pid = task_of(index, record->columns.tid)->pid;

    if (!script_records_read(index->recording, record, change_time(index, location)))
        return false;
    if (changes->len > count && g_array_index(changes, TaskChange, count).pid != NO_ID) {
        const TaskChange *change = &g_array_index(changes, TaskChange, count);
        task_of(index, change->tid)->pid = task_of(index, change->pid)->pid = change->pid;
    }
    return true;
}

static void index_items(ScriptIndex *index)
{
    for (Bytes text = index->script->text; bytes_left(&text) > 0;) {
        uint64_t location = (uint64_t)(text.at - index->script->text.at);
        ScriptItem item = {0};
        read_item(index->script, &text, &item);
        add_skipped(&index->skipped_lines, item.skipped_lines.count, item.skipped_lines.first);

        const Columns *columns = item.is_record ? &item.record.columns : &item.columns;
        if (columns->has_time)
            index->last_time = columns->time;
        storage_saw_time(index->recording, columns->time);

        if (item.is_record && !add_record(index, &item.record, location))
            add_skipped(&index->skipped_lines, 1, item.record.rest.at);
        if (item.is_sample && item.repeat > MOST_REPEATS)
            notes_count(index->recording->notes, 1,
                        "samples skipped because their repeat count is above 2^40");
        else if (item.is_sample && item.repeat > 0)
            add_sample(index, &item, location);
    }
}

// The first branch entries tell the layout: with call chains, they stand on a line of their own.
static void detect_layout(Recording *recording, Script *script)
{
    bool has_seen_heading = false;
    for (Bytes text = script->text; bytes_left(&text) > 0;) {
        ScriptLine line;
        line_read(&text, false, &line);
        if (line.kind == LINE_HEADING && line.columns.is_certain && !has_seen_heading) {
            recording->samples_have_time = line.columns.has_time;
            has_seen_heading = true;
        }
        script->has_callchains = line.kind == LINE_BRANCHES;
        if (script->has_callchains || (line.kind == LINE_HEADING && bytes_left(&line.rest) > 0))
            return;
    }
}

typedef struct {
    const FileOffsets *offsets;
    int64_t sum;
} Votes;

static void cast_vote(PrintedFrame frame, void *context)
{
    Votes *votes = context;
    votes->sum += file_offsets_vote(votes->offsets, frame);
}

static void detect_offsets(const Recording *recording, Script *script)
{
    script->offsets = file_offsets_new(recording);
    Votes votes = {.offsets = script->offsets};
    size_t count = recording->samples->len;
    for (size_t i = 0; i < count; i += count / SAMPLES_THAT_VOTE + 1)
        read_item_of(script, &g_array_index(recording->samples, SampleRef, i),
                     &(ScriptItem){.visit_frame = cast_vote, .context = &votes});
    if (votes.sum <= 0)
        g_clear_pointer(&script->offsets, file_offsets_free);
}

// Drops a last branch entry that the end of the text cuts within an address, which would read as a wrong one.
// The cut can be seen only if the entry before it has flags after its addresses.
static void drop_cut_entry(Recording *recording, Bytes *text)
{
    const uint8_t *space = memrchr(text->at, ' ', bytes_left(text));
    if (!space || text_ends_with(*text, "\n"))
        return;

    Bytes before = text_trim((Bytes){.at = text->at, .end = space});
    Bytes last = {.at = space + 1, .end = text->end};
    const uint8_t *previous = memrchr(before.at, ' ', bytes_left(&before));
    if (previous)
        before.at = previous;

    Bytes skipped, flags = last;
    if (text_accept_hex_prefix(&last) && text_seek(&before, "/-/", &skipped) &&
        !(text_seek(&flags, "/0x", &skipped) && text_seek(&flags, "/", &skipped))) {
        text->end = space;
        notes_remark(recording->notes, "the text is cut short (truncated) within a branch entry");
    }
}

static void script_free(void *data)
{
    Script *script = data;
    file_offsets_free(script->offsets);
    g_free(script);
}

bool script_read(Recording *recording, Bytes text, GError **error)
{
    Bytes trimmed = text_trim(text);
    if (!memchr(text.at, '\n', bytes_left(&text)) && memchr(trimmed.at, '\r', bytes_left(&trimmed)))
        return error_fail(error, "%s: its lines end in CR alone; save it with LF or CRLF", recording->path);

    drop_cut_entry(recording, &text);
    Script *script = g_memdup2(&(Script){.recording = recording, .text = text}, sizeof(Script));
    storage_set_reader(recording, script, script_free, read_sample);
    recording->format = FORMAT_PERF_SCRIPT;
    recording->samples_have_pid = true;
    detect_layout(recording, script);

    g_autoptr(GHashTable) tasks = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    g_autoptr(GHashTable) event_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    ScriptIndex index = {
        .recording = recording, .script = script, .tasks = tasks, .event_by_name = event_by_name};
    index_items(&index);

    bool has_context =
        recording->samples_have_tid || recording->samples_have_time || recording->frames_may_be_offsets;
    if (recording->samples->len == 0 ||
        !(index.has_branches || (has_context && recording->samples->len > index.skipped_lines.count)))
        return error_fail(
            error, "%s: not a trace: the text contains no samples as `perf script -F ip,brstack` prints them",
            recording->path);

    if (index.skipped_lines.count > 0)
        notes_count(recording->notes, index.skipped_lines.count,
                    "lines skipped because they are not perf script output (the first is line %zu)",
                    text_line_number(text, index.skipped_lines.first));

    if (recording->frames_may_be_offsets)
        detect_offsets(recording, script);
    return true;
}
