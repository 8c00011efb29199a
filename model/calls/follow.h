// Follows calls from their start to their end, thread after thread.
#pragma once

#include "decode/pt/gap.h"
#include "model/calls/call.h"
#include "model/work/progress.h"

#define CALLS_RECORD_COMMAND "perf record -e intel_pt/cyc/u -- PROGRAM"

// The callbacks run on any thread, one at a time. Calls nest: each call that is entered is left, inner calls
// first.
typedef struct {
    void *data;
    // Returns the tag that `enter` and `leave` get for the function with this entry, or NULL to skip the
    // function's calls. It may be asked more than once about one function.
    void *(*tag)(void *data, Place function);
    // Returning false ends the work, which still succeeds.
    bool (*leave)(void *data, void *tag, const Call *call);

    // Optional. Only the start of the call is filled in.
    void (*enter)(void *data, void *tag, const Call *call);
    // Optional. The thread left the CPU for this time, within the calls that are open.
    void (*pause)(void *data, Pause pause);
    // Optional. The flow is not known for this time, within the calls that are open.
    void (*gap)(void *data, Pause time, GapCause cause);

    // Optional, with `joins_parked`. An open call goes on, before its last instruction `to`. The thread's
    // selected instructions from index `from` up to `until` were those of other tasks.
    void (*resume)(void *data, const Call *call, uint64_t from, uint64_t until);

    // Report each system call as a call of one instruction, whose function is a system_call_place(). It
    // contains the kernel's calls, if those are traced.
    bool with_system_calls;

    // Report a call that its user-level thread parks as one call, when it ends. Such calls do not nest, so
    // this is not for a watcher with `enter`. Otherwise the call breaks off there, and goes on as a rest.
    bool joins_parked;
} CallWatcher;

// A selection's contexts keep the calls that lie wholly within them; the selection's other parts may cut
// calls. Adds what was lost to `notes`. Fails if the selection's source is not PT with branches.
bool calls_follow(Session *session, const Selection *selection, const CallWatcher *watcher, Notes *notes,
                  Progress *progress, GError **error);

// Whether the selection's source can show calls. If not, the error says why and what to record.
bool calls_check_source(const Session *session, const Selection *selection, GError **error);
