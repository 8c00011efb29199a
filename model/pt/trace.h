// The state of PT decoding that a session's questions share, and the search for PSB blocks by time and owner.
// For the model's own use; any thread may call these functions.
#pragma once

#include "decode/pt/flow.h"
#include "model/session/session.h"
#include "model/work/progress.h"

// A PSB block with the times at which it and the next block begin.
typedef struct {
    PsbBlock block;
    uint64_t time, end_time; // NO_TIME and END_OF_TIME where unknown
    uint64_t sort_time;      // set by trace_all_blocks(): the latest time of any PSB in the stream so far
    uint32_t stream;
} TimedBlock;

typedef struct BlockCache BlockCache;
typedef struct FlowLog FlowLog;
typedef struct Holes Holes;
typedef struct StackIndex StackIndex;

struct Trace {
    PtConfig config;
    Graph *graph;
    _Atomic uint64_t decoded_blocks;
    BlockCache *cache;
    bool without_memo; // the indexer decodes plainly; for tests that compare the two ways
    Holes *holes;

    GMutex source_lock;
    FlowSource **sources; // per stream, made at first use

    GMutex blocks_lock;
    GArray *index; // TimedBlock: every block, by time; NULL until it is needed

    GMutex indexer_lock;
    GCond indexing_ended;
    bool is_indexing;
    // Per thread. The indexer sets each entry once, when it is complete; until then it is NULL.
    _Atomic(FlowLog *) *flow_logs;
    _Atomic(StackIndex *) *stack_indexes;
};

static inline const PtStream *trace_stream(const Session *session, uint32_t stream)
{
    return &g_array_index(session->recording->streams, PtStream, stream);
}

// `offset` is that of a PSB. These give the first time in its block, the last time, and the block itself.
uint64_t trace_psb_time(const Session *session, uint32_t stream, uint64_t offset);
uint64_t trace_last_time(const Session *session, uint32_t stream, uint64_t offset);
TimedBlock trace_block_at(const Session *session, uint32_t stream, uint64_t offset);

// Every block (TimedBlock), by time; the blocks of one stream keep their order. NULL if cancelled.
const GArray *trace_all_blocks(Session *session, Progress *progress, GError **error);

// Scans the whole trace for PSBs, the first time.
uint64_t trace_count_blocks(Session *session);

// How many times a PSB block's flow has been decoded.
uint64_t trace_decoded_blocks(const Session *session);

const Flow *trace_decode(Session *session, FlowDecoder *decoder, const TimedBlock *block);

// The execution that owns a decoded span.
uint32_t trace_span_execution(const Session *session, uint32_t stream, const FlowSpan *span);

// Every block that contains flow of the execution overlaps this window.
TimeWindow trace_execution_window(Session *session, uint32_t index);

// Whether an execution's flow in a block is of interest.
typedef bool (*FlowTest)(const void *data, uint32_t execution, const TimedBlock *block);

// Whether, by the times alone, the block could contain wanted flow.
bool trace_block_may_contain(Session *session, const TimedBlock *block, FlowTest wanted, const void *data);
// All blocks (const TimedBlock *) that could contain wanted flow, by time. NULL if cancelled.
GPtrArray *trace_blocks_containing(Session *session, FlowTest wanted, const void *data, Progress *progress,
                                   GError **error);

// Clamps a packet's time to the execution, so that it can serve as the time of an instruction.
static inline uint64_t trace_clamp_time(const Execution *execution, uint64_t time)
{
    return time == NO_TIME ? NO_TIME : MAX(MIN(time, execution->end - 1), execution->start);
}
