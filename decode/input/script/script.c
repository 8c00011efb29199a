#include "decode/input/script/script.h"

#include "decode/input/script/branches.h"
#include "decode/input/script/build_ids.h"
#include "decode/input/script/item.h"
#include "decode/input/script/offsets.h"
#include "decode/input/script/records.h"

enum {
    SAMPLES_THAT_VOTE = 1000, // on whether addresses are file offsets
};

#define MOST_REPEATS (UINT64_C(1) << 40) // keeps sums of counts within 64 bits

typedef struct {
    const Recording *recording;
    Bytes text;
    bool has_callchains;
    BuildIdMaps *build_ids; // NULL unless some address has a build id
    FileOffsets *offsets;
    bool frames_are_offsets, branches_are_offsets; // in the files that the text names after them
} Script;

static void read_item_at(const Script *script, uint64_t location, const AddressVisitor *frames,
                         ScriptItem *item)
{
    Bytes text = script->text;
    bytes_skip(&text, location);
    item_read(&text, script->has_callchains, frames, item);
}

typedef struct {
    const Script *script;
    const SampleRef *ref;
    Sample *sample;
} SampleReading;

static uint64_t resolve(const SampleReading *reading, PrintedAddress printed, bool is_offset)
{
    const Script *script = reading->script;
    if (is_offset)
        return file_offsets_resolve(script->offsets, printed, reading->ref->pid,
                                    recording_sample_map_time(script->recording, reading->ref));
    return script->build_ids ? build_id_maps_resolve(script->build_ids, printed) : printed.number;
}

static uint64_t add_frame(PrintedAddress frame, void *context)
{
    const SampleReading *reading = context;
    uint64_t address = resolve(reading, frame, reading->script->frames_are_offsets);
    sample_add_frame(reading->sample, address);
    return address;
}

static uint64_t resolve_branch(PrintedAddress printed, void *context)
{
    const SampleReading *reading = context;
    return resolve(reading, printed, reading->script->branches_are_offsets);
}

static void read_sample(const void *data, const SampleRef *ref, Sample *sample)
{
    const Script *script = data;
    SampleReading reading = {.script = script, .ref = ref, .sample = sample};
    ScriptItem item;
    read_item_at(script, ref->location, &(AddressVisitor){.visit = add_frame, .context = &reading}, &item);
    sample->ip = sample->frame_count > 0 ? sample->frames[0] : resolve(&reading, item.columns.ip, false);
    sample->period = item.columns.period;
    sample->repeat = item.repeat;

    AddressVisitor resolver = {.visit = resolve_branch, .context = &reading};
    branches_read(item.branches, script->build_ids || script->branches_are_offsets ? &resolver : NULL,
                  sample);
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
    bool has_branches, has_addresses;
    bool has_plain_samples; // without any build id
    uint64_t pt_branches, named_branch_samples;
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

static uint64_t note_build_id(PrintedAddress printed, void *build_ids)
{
    build_id_maps_add(build_ids, printed);
    return printed.number;
}

// Gives the number of the sample's branch entries.
static size_t index_addresses(ScriptIndex *index, const ScriptItem *item, uint64_t location)
{
    Script *script = index->script;
    if (!item->has_build_ids && !branches_have_build_ids(item->branches)) {
        index->has_plain_samples = true;
        return branches_count(item->branches);
    }

    if (!script->build_ids)
        script->build_ids = build_id_maps_new();
    AddressVisitor visitor = {.visit = note_build_id, .context = script->build_ids};
    read_item_at(script, location, &visitor, &(ScriptItem){0});
    if (item->columns.has_ip)
        build_id_maps_add(script->build_ids, item->columns.ip);
    g_auto(Sample) sample = {0};
    return branches_read(item->branches, &visitor, &sample);
}

static void add_sample(ScriptIndex *index, const ScriptItem *item, uint64_t location)
{
    Recording *recording = index->recording;
    const Columns *columns = &item->columns;
    Event *event = event_named(index, columns->event);
    event->samples++;
    event->branch_entries += index_addresses(index, item, location);
    event->has_branches |= bytes_left(&item->branches) > 0;
    event->has_callchain |= item->frame_count > 0;
    index->has_branches |= event->has_branches;
    index->has_addresses |= columns->has_ip || event->has_branches || event->has_callchain;
    index->named_branch_samples += item->has_named_branches;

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
        ScriptItem item;
        item_read(&text, index->script->has_callchains, NULL, &item);
        skipped_lines_add(&index->skipped_lines, item.skipped_lines.count, item.skipped_lines.first);

        const Columns *columns = item.is_record ? &item.record.columns : &item.columns;
        if (columns->has_time)
            index->last_time = columns->time;
        storage_saw_time(index->recording, columns->time);

        if (item.is_record && !add_record(index, &item.record, location))
            skipped_lines_add(&index->skipped_lines, 1, item.record.rest.at);
        if (item.is_sample && item.has_arrow && bytes_left(&item.branches) == 0)
            index->pt_branches++;
        else if (item.is_sample && item.repeat > MOST_REPEATS)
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
        bool may_have_branches = line.kind == LINE_HEADING || line.kind == LINE_DETAIL;
        script->has_callchains = line.kind == LINE_BRANCHES;
        if (script->has_callchains || (may_have_branches && bytes_left(&line.rest) > 0))
            return;
    }
}

typedef struct {
    const FileOffsets *offsets;
    int64_t sum;
} Votes;

static uint64_t cast_vote(PrintedAddress printed, void *context)
{
    Votes *votes = context;
    votes->sum += file_offsets_vote(votes->offsets, printed);
    return printed.number;
}

static void detect_offsets(const Recording *recording, Script *script)
{
    script->offsets = file_offsets_new(recording);
    Votes frames = {.offsets = script->offsets}, branches = frames;
    g_auto(Sample) sample = {0};

    size_t count = recording->samples->len;
    for (size_t i = 0; i < count; i += count / SAMPLES_THAT_VOTE + 1) {
        ScriptItem item;
        read_item_at(script, g_array_index(recording->samples, SampleRef, i).location,
                     &(AddressVisitor){.visit = cast_vote, .context = &frames}, &item);
        sample.branch_count = 0;
        branches_read(item.branches, &(AddressVisitor){.visit = cast_vote, .context = &branches}, &sample);
    }
    script->frames_are_offsets = frames.sum > 0;
    script->branches_are_offsets = branches.sum > 0;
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
    build_id_maps_free(script->build_ids);
    file_offsets_free(script->offsets);
    g_free(script);
}

// Fails unless the text has samples to show.
static bool check_samples(const ScriptIndex *index, GError **error)
{
    const Recording *recording = index->recording;
    if (index->pt_branches > 0 && !index->has_branches)
        return error_fail(
            error,
            "%s: this is perf script's text of Intel PT branches, from which the flow cannot be rebuilt; "
            "give the perf.data",
            recording->path);

    bool has_context =
        recording->samples_have_tid || recording->samples_have_time || recording->frames_may_be_offsets;
    bool is_mostly_samples = has_context && recording->samples->len > index->skipped_lines.count;
    if (recording->samples->len == 0 || !(index->has_branches || is_mostly_samples))
        return error_fail(
            error, "%s: not a trace: the text contains no samples as `perf script -F ip,brstack` prints them",
            recording->path);
    if (!index->has_addresses)
        return error_fail(error,
                          "%s: the samples in this text have no addresses; give the perf.data, or print it "
                          "with `perf script -F ip,brstack`",
                          recording->path);
    return true;
}

static void note_what_is_left_out(const ScriptIndex *index)
{
    Notes *notes = index->recording->notes;
    if (index->skipped_lines.count > 0)
        notes_count(notes, index->skipped_lines.count,
                    "lines skipped because they are not perf script output (the first is line %zu)",
                    text_line_number(index->script->text, index->skipped_lines.first));
    notes_count(notes, index->pt_branches, "branches of Intel PT skipped (to see them, give the perf.data)");
    notes_count(
        notes, index->named_branch_samples,
        "samples whose branches are not read because `brstacksym` prints no addresses (print `brstack`)");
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

    if (!check_samples(&index, error))
        return false;

    note_what_is_left_out(&index);
    if (script->build_ids)
        build_id_maps_finish(script->build_ids, recording, index.has_plain_samples);
    detect_offsets(recording, script);
    return true;
}
