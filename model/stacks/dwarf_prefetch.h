// Reads debug info on a thread of its own while the other threads count. libdw serves only one thread at a
// time, and the output would otherwise ask for everything at the end. Results never depend on the prefetch.
#pragma once

#include "model/session/session.h"
#include "unwind/counters.h"

typedef struct DwarfPrefetch DwarfPrefetch;

// NULL when the session has one thread, or no other can be started; all of these functions accept that.
DwarfPrefetch *dwarf_prefetch_new(const Session *session);
// Drops what has not been read yet.
void dwarf_prefetch_free(DwarfPrefetch *prefetch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfPrefetch, dwarf_prefetch_free)

// Announces that the frames of the ranges from index `first` on will be needed. One thread at a time may
// call.
void dwarf_prefetch_expect_frames(DwarfPrefetch *prefetch, const Counters *ranges, uint32_t first);
// Announces that the binary's functions will be needed.
void dwarf_prefetch_expect_functions(DwarfPrefetch *prefetch, BinaryId binary);
