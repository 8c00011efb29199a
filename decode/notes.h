// Warnings, counted by cause. Code that loses or drops data says so in the notes of its result.
// Any thread may add notes. Read them only once the work that adds has ended.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    char *cause;    // reads well before ": COUNT", as in "samples dropped because ..."
    uint64_t count; // 0 for a remark that counts nothing
} Note;

typedef struct Notes Notes;

Notes *notes_new(void);
void notes_free(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_free)

// Adds to the count of the note with this text. A count of 0 adds nothing.
void notes_count(Notes *notes, uint64_t count, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Adds a note without a count, unless one has this text already.
void notes_remark(Notes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);
void notes_merge(Notes *into, const Notes *from);

size_t notes_length(const Notes *notes);
const Note *notes_at(const Notes *notes, size_t index);
