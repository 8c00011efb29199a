// Begins and ends the follower's calls as frames come and go, and reports them to the watcher. Frames are
// counted from the outermost, and `kept` says how many of them stay.
#pragma once

#include "model/calls/follower.h"
#include "model/pt/walk.h"

// When and how the calls that are open end.
typedef struct {
    uint64_t time;
    uint32_t first_returned, end_returned; // the calls at these levels return
    CallEnding others;                     // how the other calls end
    const Run *landing;                    // where flow goes on, if that is known
} CallExit;

// Takes the runs from `run` on for as long as they are plain calls and returns within the slice. Returns the
// first gap or run of code that is more than that, or the slice's end.
const Run *open_calls_take_plain_runs(Follower *follower, const Slice *slice, const Run *run);
// The clock has advanced at the run. open_calls_take_plain_runs() sees to this, also for the run it returns.
void open_calls_take_new_time(Follower *follower, const Span *span, const Run *run);

// Opens the frames of the run's context that are not open yet.
void open_calls_enter(Follower *follower, const Slice *slice, const Run *run);

// How many of the open frames go on at the run.
uint32_t open_calls_count_kept(const Follower *follower, const Span *span, const Run *run);
// The level of the outermost frame that a return ends: the frame that began the chain of tail calls at the
// top.
uint32_t open_calls_returning_level(const Follower *follower);

// Ends calls in the way that the last branch shows, as flow goes on at `run`.
void open_calls_leave_for(Follower *follower, uint32_t kept, const Span *span, const Run *run);
// Ends calls as `exit` says.
void open_calls_close(Follower *follower, uint32_t kept, CallExit exit);
// Ends calls as partial, for a cause from call_breaks.h.
void open_calls_break_off(Follower *follower, uint32_t kept, unsigned cause);
// A call of the function has broken off, so the next one that lacks its start is that call's rest.
void open_calls_note_broken(Follower *follower, Place function);

// The last code that ran has ended with a system call.
void open_calls_begin_system_call(Follower *follower);
// Ends the system call, if there is one, once the kernel's frames above it are gone.
void open_calls_end_system_call(Follower *follower, uint64_t time, CallEnding ending);

// Counts the thread's time off the CPU up to its current execution.
void open_calls_account_for_pauses(Follower *follower);
// Reports what is left of the current gap, if there is one.
void open_calls_report_gap(Follower *follower, uint64_t end);

// TaskOutput's `report`, whose `data` is the follower.
void open_calls_deliver(void *data, void *tag, const Call *call, unsigned cause);
