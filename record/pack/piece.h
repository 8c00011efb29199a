// Packs a log, or the rest of one, into a piece of PT. That needs nothing from the thread's earlier logs, so
// pieces can be packed in any order and on any core. stream.h joins them.
#pragma once

#include "record/file/annotation.h"
#include "record/file/sideband.h"
#include "record/log/shared.h"

// Room for the packets of any log. The worst is a reading of the clock that interrupts the trace.
#define PIECE_CAPACITY ((size_t)4 * CHUNK_SIZE)

// Something that happened to a thread, which its log does not show. The trace must stop and start again
// around it, for a decoder to give what follows to the next execution, or to take up the new code.
typedef struct {
    uint64_t tsc;
    uint32_t cpu;
    uint8_t turn; // Turn
    bool is_code; // no switch: generated code was saved
} Mark;

// How things stand with a thread.
typedef struct {
    uint64_t tsc;
    uint64_t address; // of the next instruction, at a start or in a pause
    bool is_on;       // the packets so far leave the trace on
    bool is_paused;   // the thread has been in the recorder since `tsc`
} PackState;

typedef struct {
    PackState start, end; // `start.is_on` is false if the log holds nothing
    size_t log_size;      // how much of the log was read

    // They assume a trace that is on at `start`, with that as the last address and time.
    const uint8_t *packets;
    size_t size;

    GArray *pauses;      // PauseRecord: those that begin and end within it
    GArray *stack_loads; // StackLoadRecord
    GArray *marks;       // Mark: the switches that the log itself reports
} PackedPiece;

typedef struct {
    const uint8_t *log; // starts with the trace off
    size_t size;        // at most; 64 bytes more can be read
    const Mark *marks;  // in order, from the log's start on
    size_t mark_count;
    TscScale scale;
} PieceSource;

// The piece's packets lie in `buffer`, of PIECE_CAPACITY bytes. A damaged log is packed up to the damage.
PackedPiece piece_pack(const PieceSource *source, uint8_t *buffer);
void piece_clear(PackedPiece *piece);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PackedPiece, piece_clear)

// The time of the log's first event, or 0.
uint64_t piece_start_time(const uint8_t *log);
