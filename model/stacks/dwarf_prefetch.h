// Reads debug info on a thread of its own while the other threads count, as libdw can serve only one and the
// output will ask for it all at once. Results never depend on it.
#pragma once

#include "model/session/session.h"
#include "unwind/counters.h"

typedef struct DebugReader DebugReader;

// NULL when the session has one thread; all of these functions accept that.
DebugReader *debug_reader_new(const Session *session);
// Drops what has not been read yet.
void debug_reader_free(DebugReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugReader, debug_reader_free)

// The frames of the ranges from index `first` on will be asked for. One thread at a time may call.
void debug_reader_expect_frames(DebugReader *reader, const Counters *ranges, uint32_t first);
// So will the binary's functions.
void debug_reader_expect_functions(DebugReader *reader, BinaryId binary);
