#include "decode/intern.h"

#include <glib.h>

const char *intern(const char *text)
{
    static GMutex lock;
    static GStringChunk *texts;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!texts)
        texts = g_string_chunk_new(1 << 16);
    return text ? g_string_chunk_insert_const(texts, text) : NULL;
}
