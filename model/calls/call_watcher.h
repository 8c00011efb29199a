// What a user of calls_follow() is told.
#pragma once

#include "decode/pt/gap.h"
#include "model/calls/call.h"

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

    // Report each system call as a call of one instruction, whose function is a system_call_place(). It
    // contains the kernel's calls, if those are traced.
    bool with_system_calls;

    // Report a call that its user-level thread parks as one call, when it ends. Such calls do not nest, so
    // this is not for a watcher with `enter`. Otherwise the call breaks off there, and goes on as a rest.
    bool joins_parked;
} CallWatcher;
