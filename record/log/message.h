// Messages: what a traced thread tells the recorder beside its log. They are never overwritten, so a flight
// recording has all its tasks and mappings. A thread sends them only while its trace is off.
#pragma once

#include "record/log/file_stamp.h"

typedef enum {
    // The first message of a thread that a traced thread made, with `fork`. If the pids differ, it starts a
    // process with a copy of the parent's mappings.
    MESSAGE_FORK,
    // The process starts a new program, with no mappings. The text is its comm.
    MESSAGE_EXEC,
    // The thread `named_tid` of this process has a new name, which is the text.
    MESSAGE_COMM,
    // Part of a file was mapped as code, with `map`. The text is the path, or "[vdso]", which has the same
    // bytes as the recorder's own. The thread waits until this message is consumed, unless the file is among
    // `taken_files`. With `has_trigger` it always waits, and then reads the `triggers` of its SharedThread.
    MESSAGE_MAP,
    // Code that no file vouches for is about to run at `map.start`. The `map.size` bytes after the message
    // are that code. They replace what was there, and may well be the same.
    MESSAGE_CODE,
    // The process is about to run something untraced. The text is the program, and `untraced` says why.
    MESSAGE_UNTRACED,
    // The thread ends by a call of exit or exit_group, or by the signal in `fatal`. Threads that die with
    // their process, or by a signal that the runtime does not catch, send nothing.
    MESSAGE_EXIT,
} MessageKind;

typedef enum {
    UNTRACED_PRIVILEGED,   // setuid, setgid, or with file capabilities
    UNTRACED_FOREIGN,      // 32-bit, or for another machine
    UNTRACED_UNREADABLE,   // may be run but not read
    UNTRACED_OUT_OF_REACH, // under another user, root or namespace, from where the recorder cannot be reached
    UNTRACED_INSTRUCTION,  // it went on to use gs, a far branch, the trap flag, APX or a tight sandbox
    UNTRACED_DEBUGGED,     // another traced process, a debugger say, is its ptrace parent
    UNTRACED_LIMITED,      // its hard limits on memory leave no room for the runtime
} UntracedReason;

enum {
    MESSAGE_MAX_SIZE = 4096 + 128
};

// A text with its NUL, or code, follows.
typedef struct {
    uint32_t kind; // MessageKind
    uint32_t size; // with what follows; a multiple of 8
    uint64_t tsc;
    union {
        struct {
            int32_t parent_pid, parent_tid;
        } fork;
        struct {
            uint64_t start, size, offset;
            FileStamp stamp;
            int32_t descriptor; // the file's, for as long as the thread waits
        } map;
        struct {
            int32_t signal, code; // as in siginfo_t; all 0 after an exit
            uint64_t address;
        } fatal;
        int32_t named_tid;
        uint32_t untraced; // UntracedReason
    };
} Message;
