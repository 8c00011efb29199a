// What the readers of all formats use to fill a recording.
#pragma once

#include "decode/bytes.h"
#include "decode/input/recording.h"

#include <stdio.h>

// For a format that has samples. The recording frees the reader.
void storage_set_reader(Recording *recording, void *reader, GDestroyNotify free_reader,
                        ReadSample read_sample);

// Maps a file; "-" is standard input. What cannot be mapped, such as a pipe, goes through a spool.
GBytes *storage_map(const char *path, GError **error);

// A spool is a temporary file without a name. Mapping it also closes it.
FILE *storage_new_spool(const char *path, GError **error);
GBytes *storage_map_spool(FILE *spool, const char *path, GError **error);

// Keeps `content` for the life of the recording.
Bytes storage_keep(Recording *recording, GBytes *content);
// Like storage_keep(), for the content of a file, which joins the recording's `files`.
Bytes storage_keep_file(Recording *recording, const char *path, GBytes *content);
// Maps and keeps a regular file.
bool storage_load(Recording *recording, const char *path, Bytes *bytes, GError **error);

// Both give a copy that lives as long as the recording. The text ends early at a NUL.
const char *storage_string(Recording *recording, const char *string);
const char *storage_text(Recording *recording, Bytes text);

void storage_note_lost_records(Recording *recording, uint64_t count);

// Widens the recording's time span.
static inline void storage_saw_time(Recording *recording, uint64_t time)
{
    if (time == NO_TIME || time == END_OF_TIME)
        return;
    if (recording->start_time == NO_TIME || time < recording->start_time)
        recording->start_time = time;
    recording->end_time = MAX(recording->end_time, time);
}

static inline void sample_add_frame(Sample *sample, uint64_t address)
{
    if (sample->frame_count == sample->frame_capacity) {
        sample->frame_capacity = 2 * sample->frame_capacity + 32;
        sample->frames = g_renew(uint64_t, sample->frames, sample->frame_capacity);
    }
    sample->frames[sample->frame_count++] = address;
}

// Makes room for `count` more entries, and gives the first.
static inline BranchEntry *sample_reserve_branches(Sample *sample, size_t count)
{
    if (sample->branch_count + count >= sample->branch_capacity) {
        sample->branch_capacity = 2 * (sample->branch_count + count) + 1;
        sample->branches = g_renew(BranchEntry, sample->branches, sample->branch_capacity);
    }
    return sample->branches + sample->branch_count;
}

// For an entry that records no jump: a branch that the CPU only guessed at (AMD's wrong path), or one that
// was not taken. Code ran straight through it, so its cycles belong to the newer entry before it.
static inline void sample_drop_branch(const Sample *sample, BranchEntry *entry)
{
    if (entry > sample->branches && entry[-1].cycles > 0)
        entry[-1].cycles = (uint16_t)MIN(entry[-1].cycles + entry->cycles, UINT16_MAX);
}

// An all-zero entry is an LBR register that was never filled.
static inline bool branch_is_filled(const BranchEntry *entry)
{
    return (entry->from | entry->to) != 0;
}
