#include "decode/input/script/records.h"

static bool add_change(Recording *recording, const TaskChange *change)
{
    g_array_append_vals(recording->changes, change, 1);
    return true;
}

// Reads "7/7: [0x400000(0x1000) @ 0 08:01 100 0]: r-xp /bin/true".
static bool read_map(Recording *recording, Bytes text, uint64_t time)
{
    TaskChange map = {.time = time, .kind = TASK_MAP};
    Bytes skipped, identity;
    text_skip_space(&text);
    if (!text_id_pair(&text, "/", &map.pid, &map.tid) || !text_seek(&text, "[", &skipped) ||
        !text_hex(&text, &map.start) || !text_accept(&text, "(") || !text_hex(&text, &map.size) ||
        !text_seek(&text, "@", &skipped))
        return false;
    text_skip_space(&text);
    if (!text_hex(&text, &map.file_offset) || !text_seek(&text, "]:", &identity))
        return false;

    Bytes protection = text_word(&text);
    if (!text_seek(&protection, "x", &skipped))
        return true;
    if (text_seek(&identity, "<", &skipped)) // in place of the device and inode
        map.build_id = text_build_id(&identity);
    map.name = storage_text(recording, text_trim(text));
    map.is_kernel = map.pid == NO_ID;
    return *map.name && add_change(recording, &map);
}

// Reads "NAME:7/7", where the name may contain colons too.
static bool read_name(Recording *recording, Bytes text, TaskChangeKind kind, uint64_t time)
{
    TaskChange change = {.time = time, .kind = kind};
    text_skip_space(&text);
    const uint8_t *colon = memrchr(text.at, ':', bytes_left(&text));
    if (!colon)
        return false;

    change.name = storage_text(recording, bytes_cut(&text, (size_t)(colon - text.at)));
    return text_accept(&text, ":") && text_id_pair(&text, "/", &change.pid, &change.tid) &&
           add_change(recording, &change);
}

// Reads "7:8):(7:7)": the ids of a task and of its parent.
static bool read_task(Recording *recording, const ScriptLine *line, Bytes text, TaskChangeKind kind,
                      uint64_t time)
{
    TaskChange change = {.time = time, .kind = kind};
    change.synthesized = kind == TASK_FORK && line->columns.has_time && line->columns.time == NO_TIME;
    return text_id_pair(&text, ":", &change.pid, &change.tid) && text_accept(&text, "):(") &&
           text_id_pair(&text, ":", &change.parent_pid, &change.parent_tid) && add_change(recording, &change);
}

// Reads IN, OUT or "OUT preempt". The columns name the task.
static bool read_switch(Recording *recording, const Columns *columns, Bytes text)
{
    text_accept(&text, "_CPU_WIDE");
    SwitchKind kind = text_equals(text_word(&text), "OUT") ? SWITCH_OUT : SWITCH_IN;
    bool preempted = text_equals(text_word(&text), "preempt");
    Switch change = {
        .time = columns->time,
        .cpu = columns->cpu,
        .pid = columns->pid,
        .tid = columns->tid,
        .other_pid = NO_ID,
        .other_tid = NO_ID,
        .kind = kind,
        .preempted = preempted,
    };
    if (columns->time != NO_TIME && columns->has_tid)
        g_array_append_val(recording->switches, change);
    return true;
}

bool script_records_read(Recording *recording, const ScriptLine *line, uint64_t time)
{
    Bytes text = line->rest;
    uint64_t lost;
    if (text_accept(&text, "MMAP2") || text_accept(&text, "MMAP"))
        return read_map(recording, text, time);
    if (text_accept(&text, "COMM exec:"))
        return read_name(recording, text, TASK_EXEC, time);
    if (text_accept(&text, "COMM:"))
        return read_name(recording, text, TASK_RENAME, time);
    if (text_accept(&text, "FORK("))
        return read_task(recording, line, text, TASK_FORK, time);
    if (text_accept(&text, "EXIT("))
        return read_task(recording, line, text, TASK_EXIT, time);
    if (text_accept(&text, "SWITCH"))
        return read_switch(recording, &line->columns, text);
    if (text_accept(&text, "LOST lost ") && text_decimal(&text, &lost))
        storage_note_lost_records(recording, lost);
    return true;
}
