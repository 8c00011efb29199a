// Reads debug info on a thread of its own while the other threads count, as libdw can serve only one and the
// output will ask for it all at once. Results never depend on it.
#pragma once

#include "model/session/session.h"
#include "unwind/counters.h"

typedef struct DwarfPrefetch DwarfPrefetch;

// NULL when the session has one thread; all of these functions accept that.
DwarfPrefetch *dwarf_prefetch_new(const Session *session);
// Drops what has not been read yet.
void dwarf_prefetch_free(DwarfPrefetch *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfPrefetch, dwarf_prefetch_free)

// The frames of the ranges from index `first` on will be asked for. One thread at a time may call.
void dwarf_prefetch_expect_frames(DwarfPrefetch *reader, const Counters *ranges, uint32_t first);
// So will the binary's functions.
void dwarf_prefetch_expect_functions(DwarfPrefetch *reader, BinaryId binary);
