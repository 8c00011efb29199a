// A thread's ring of chunks, which grows out of the shared pool.
#pragma once

#include "record/log/shared.h"

// Hands the open chunk to the recorder, with a log of `size` bytes.
void ring_close_chunk(SharedThread *entry, uint32_t size);

// Opens the next chunk and returns its empty log. May wait for the packer. NULL if the recording ends
// meanwhile, or if the thread has no chunk and the pool has none either.
uint8_t *ring_open_chunk(SharedThread *entry);
