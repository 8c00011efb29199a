// A thread's trace in the file. It joins the thread's pieces, in their order, and writes the switches and
// pauses that belong to them. Threads that have the same tid in turn share a stream, as readers expect.
#pragma once

#include "record/pack/marks.h"

typedef struct {
    int32_t tid;
    unsigned threads; // how many have the tid now
    MarkQueue marks;  // those that no entry has claimed

    // How far the file has come.
    uint32_t index; // among the streams that it has, once `offset` is above 0
    uint64_t offset;
    PackState state;
    uint32_t cpu;    // of the latest switch
    bool is_on_cpu;  // the last switch in the file is a switch in
    bool is_open;    // the last entry was a piece, and was written
    bool has_loss;   // trace was dropped after the last that was written
    HoleRecord hole; // with `has_loss`: the time of that trace
} Stream;

Stream *stream_new(int32_t tid);
void stream_free(Stream *stream);

#define NO_STAND_IN_CPU UINT32_MAX

// The next thing for a stream: a piece, or the end of its thread.
typedef struct {
    Stream *stream;
    int32_t pid;
    uint32_t stand_in_cpu; // where the kernel reports no switches: one that no other live thread has
    PackedPiece piece;     // at a thread's end, it has only marks
    bool is_end;
    bool has_exited;    // with `is_end`: the thread is gone. Otherwise it outlives the recording
    uint64_t ran_until; // with `has_exited`: a TSC at which it was still on the CPU, or 0
} StreamEntry;

// Gives the entry all the marks that belong to it. Entries must come in order.
void stream_claim_marks(StreamEntry *entry);
// At least as many bytes as writing the entry adds to the file.
size_t stream_entry_size(const StreamEntry *entry);

typedef struct {
    PerfFile *file;
    uint32_t stream_count;
} StreamOutput;

// Whether none of the stream's pieces has been written or dropped yet.
static inline bool stream_is_new(const Stream *stream)
{
    return stream->offset == 0 && stream->hole.end == 0;
}

// Each entry goes to one of the two, in order. Dropping the end of a thread is the same as writing it.
void stream_write(StreamOutput *output, const StreamEntry *entry);
void stream_drop(StreamOutput *output, const StreamEntry *entry);
