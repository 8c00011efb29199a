#include "decode/notes.h"

struct Notes {
    GMutex lock;
    GPtrArray *in_order;  // Note *, by first occurrence
    GHashTable *by_cause; // the same notes, by their text
};

static void note_free(void *data)
{
    Note *note = data;
    g_free(note->cause);
    g_free(note);
}

Notes *notes_new(void)
{
    Notes *notes = g_new0(Notes, 1);
    g_mutex_init(&notes->lock);
    notes->in_order = g_ptr_array_new_with_free_func(note_free);
    notes->by_cause = g_hash_table_new(g_str_hash, g_str_equal);
    return notes;
}

void notes_free(Notes *notes)
{
    if (!notes)
        return;
    g_hash_table_unref(notes->by_cause);
    g_ptr_array_unref(notes->in_order);
    g_mutex_clear(&notes->lock);
    g_free(notes);
}

static void add(Notes *notes, const char *cause, uint64_t count)
{
    g_mutex_lock(&notes->lock);
    Note *note = g_hash_table_lookup(notes->by_cause, cause);
    if (!note) {
        note = g_new0(Note, 1);
        note->cause = g_strdup(cause);
        g_ptr_array_add(notes->in_order, note);
        g_hash_table_insert(notes->by_cause, note->cause, note);
    }
    note->count += count;
    g_mutex_unlock(&notes->lock);
}

void notes_count(Notes *notes, uint64_t count, const char *format, ...)
{
    if (count == 0)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add(notes, cause, count);
}

void notes_remark(Notes *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add(notes, cause, 0);
}

void notes_merge(Notes *into, const Notes *from)
{
    for (size_t i = 0; i < notes_length(from); i++)
        add(into, notes_at(from, i)->cause, notes_at(from, i)->count);
}

size_t notes_length(const Notes *notes)
{
    return notes->in_order->len;
}

const Note *notes_at(const Notes *notes, size_t index)
{
    return notes->in_order->pdata[index];
}
