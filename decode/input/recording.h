// What a trace file contains, whatever its format. A recording never changes once open, so any thread may
// read it. Its strings and bytes live as long as it does. Times are perf's, in nanoseconds.
#pragma once

#include "decode/error.h"
#include "decode/input/software.h"
#include "decode/input/tsc.h"
#include "decode/notes.h"
#include "decode/sorted.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_ID (-1)          // a pid, tid or CPU that is not known
#define NO_TIME UINT64_C(0) // also the time of what precedes the recording
#define END_OF_TIME UINT64_MAX

// perf's name for the kernel. In a mapping, it is followed by the symbol whose address `file_offset` gives.
#define KERNEL_NAME "[kernel.kallsyms]"

typedef enum {
    FORMAT_PERF_DATA,
    FORMAT_PERF_SCRIPT,
    FORMAT_LLDB_BUNDLE,
    FORMAT_RAW,
} RecordingFormat;

typedef struct {
    uint8_t size; // 0 when there is none. Older files pad a shorter id with zeros to 20 bytes.
    uint8_t bytes[20];
} BuildId;

typedef struct {
    bool known; // an Intel CPU of this family, model and stepping
    uint16_t family;
    uint8_t model, stepping;
} CpuModel;

// A perf event: a source of samples or of PT.
typedef struct {
    const char *name;
    bool is_pt;
    bool has_branches, has_callchain;
    bool branches_are_stack; // call-stack LBR: the entries are the open calls, not the latest branches
    bool branches_filtered;  // only some kinds of branch were kept, so no ranges lie between them
    uint64_t samples, branch_entries;

    // On a hybrid CPU, the file has an event for each kind of core. A combined event stands for all of them.
    uint32_t pmu;     // perf's number for the unit that counted, or 0
    uint32_t part_of; // the index of the combined event, or 0
    bool is_combined; // no sample names it: its samples are those of its parts, which come before it
} Event;

typedef enum {
    TASK_MAP,
    TASK_RENAME,
    TASK_EXEC, // also renames
    TASK_FORK,
    TASK_EXIT,
} TaskChangeKind;

// A change to a task's name, mappings or existence.
typedef struct {
    uint64_t time;
    TaskChangeKind kind;
    int32_t pid, tid;               // pid NO_ID: the kernel's mapping, or one that applies to every process
    int32_t parent_pid, parent_tid; // TASK_FORK
    bool synthesized;               // TASK_FORK: of a task that ran already, so no mappings are inherited
    const char *name;               // the new name, or the mapped path as recorded

    // TASK_MAP. Only executable mappings are listed.
    uint64_t start, size, file_offset;
    bool is_kernel;
    bool is_by_build_id;  // text names the binary by its build id alone, and its address 0 is put at `start`
    bool is_whole_module; // `start` is where the file's lowest segment lies; size and offset are unknown
    const char *copy;     // where the recording keeps a copy of the file, or NULL
    const uint8_t *saved_code; // the `size` bytes of generated code, if the recording has them
    uint8_t saved_overhang;    // how many of the bytes after the mapping follow those
    BuildId build_id;          // from the record, or else from the file's table
} TaskChange;
ASSERT_SORTED_BY(TaskChange, time);

typedef enum {
    SWITCH_IN,
    SWITCH_OUT,
    SWITCH_TRACE_START, // the task was running on the CPU when tracing started there
    SWITCH_TRACE_STOP,  // the task's trace was handed to perf; stands in where SWITCH_OUT was not recorded
} SwitchKind;

// A context switch on one CPU.
typedef struct {
    uint64_t time;
    int32_t cpu, pid, tid;
    int32_t other_pid, other_tid; // the task before or after, where the record names it
    SwitchKind kind;
    bool preempted;
} Switch;
ASSERT_SORTED_BY(Switch, time);

// A function that the kernel generated, such as a BPF program.
typedef struct {
    uint64_t time, address, size;
    const char *name;
} KernelSymbol;
ASSERT_SORTED_BY(KernelSymbol, time);

// A change that the kernel made to its code. New code has no old bytes, and code that is freed no new ones.
typedef struct {
    uint64_t time, address;
    const uint8_t *bytes; // the old ones, then the new ones
    uint16_t old_size, new_size;
} CodePatch;
ASSERT_SORTED_BY(CodePatch, time);

// How PT was set up.
typedef struct GuestClocks GuestClocks;

typedef struct {
    TscClock clock;
    CpuModel cpu;
    bool has_flow;  // false when branch packets were off: only time and PTWRITEs can be read
    bool lacks_tnt; // only the TNT packets were off (notnt), which also leaves no flow
    bool has_tsc, has_mtc, has_cyc;
    bool has_all_returns; // return compression was off, so every return carries its address
    bool traces_kernel;
    bool follows_tasks; // only certain tasks and their children were traced, not all that a CPU ran
    uint8_t mtc_period; // an MTC every 2^n crystal ticks
    uint32_t ctc_numerator, ctc_denominator; // TSC ticks per crystal tick; 0 when unknown
    uint8_t nominal_ratio;                   // the bus ratio at which a cycle is a TSC tick; 0 when unknown
    const char *address_filter;              // as recorded, or NULL

    // Set by whoever decodes the trace.
    uint64_t start_time,
        end_time;              // of the recording's timed records, by which a guest's TSC is told; or NO_TIME
    GuestClocks *guest_clocks; // see decode/pt/guest_clock.h; NULL takes every TSC at its word
} PtConfig;

// A part of a stream that is contiguous in memory.
typedef struct {
    const uint8_t *bytes;
    uint64_t size;          // not 0
    uint64_t offset;        // in the stream: the sum of the sizes before it
    uint64_t reference_tsc; // a full TSC value near the piece's time, or 0
    bool after_loss;        // trace was lost before it. Otherwise it goes on, perhaps within a packet.
} PtPiece;

// One trace buffer's bytes in order, with padding and snapshot overlaps removed.
typedef struct {
    int32_t cpu;      // NO_ID for a per-thread buffer or raw PT
    int32_t pid, tid; // a per-thread buffer's owner, else NO_ID
    GArray *pieces;   // PtPiece
    uint64_t size;
    bool ends_in_loss; // trace was lost after its last byte
} PtStream;

// Where a sample lies in the file, with the fields that selections test.
typedef struct {
    uint64_t time;
    uint64_t location; // only the reader that made it knows the meaning
    int32_t pid, tid, cpu;
    uint32_t event; // index into `events`
} SampleRef;
ASSERT_SORTED_BY(SampleRef, time);

typedef struct {
    uint64_t from, to;
    uint16_t cycles; // since the entry before; 0 when not recorded
    bool mispredicted, predicted, in_transaction, aborted;
} BranchEntry;

// A buffer to read samples into, one after the other. Start with all zeros.
typedef struct {
    uint64_t ip;     // 0 when not recorded
    uint64_t repeat; // how many identical samples it stands for
    uint64_t period;
    uint64_t *frames; // leaf first, then return addresses; no context markers
    size_t frame_count;
    BranchEntry *branches; // newest first; only branches that were really taken
    size_t branch_count;
    bool is_damaged; // a malformed branch entry hides the older ones
    size_t frame_capacity, branch_capacity;
} Sample;

void sample_clear(Sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

typedef void (*ReadSample)(const void *reader, const SampleRef *ref, Sample *sample);

// What keeps the recording's bytes alive, and reads its samples. Readers fill it through storage.h.
typedef struct {
    GPtrArray *contents;   // GBytes: what the recording points into
    GStringChunk *strings; // the recording's

    void *reader;
    GDestroyNotify free_reader;
    ReadSample read_sample;
} RecordingStorage;

typedef struct {
    RecordingFormat format;
    const char *path;
    const char *folder; // the directory that contains the trace; NULL for standard input
    GPtrArray *files;   // const char *: every file that was read
    uint64_t size;      // the sum of their sizes
    bool is_x86;        // also when the file does not say
    const char *arch, *host, *kernel_release, *perf_version, *cpu_name, *command_line; // each may be NULL
    const char *kcore_dir;                                                             // or NULL

    GArray *events;         // Event
    GArray *changes;        // TaskChange, by time; ties keep the file's order
    GArray *switches;       // Switch, likewise
    GArray *samples;        // SampleRef, likewise
    GArray *kernel_symbols; // KernelSymbol, likewise; NULL if there are none
    GArray *patches;        // CodePatch, likewise; NULL if there are none
    bool samples_have_pid, samples_have_tid, samples_have_cpu, samples_have_time;
    bool frames_may_be_offsets;    // text in which user frames may be file offsets, as perf 6.1 prints them
    uint64_t start_time, end_time; // of all timed records; NO_TIME when there is none

    PtConfig pt;
    GArray *streams;         // PtStream; empty without PT
    SoftwareFacts *software; // NULL unless ptview's software engine made the trace

    Notes *notes;
    RecordingStorage *storage;
} Recording;

// An empty recording, for a reader to fill.
Recording *recording_new(const char *path);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

// "perf.data", "perf-script", "lldb-bundle" or "raw".
const char *recording_format_name(RecordingFormat format);

// Whether the sample is one of the event with this index, or of a part of that event.
static inline bool recording_sample_is_of(const Recording *recording, const SampleRef *ref, uint32_t event)
{
    return ref->event == event ||
           (event != 0 && g_array_index(recording->events, Event, ref->event).part_of == event);
}

void recording_read_sample(const Recording *recording, const SampleRef *ref, Sample *sample);

// The time at which to look up a sample's mappings. In text without times, the order of the lines stands in.
uint64_t recording_sample_map_time(const Recording *recording, const SampleRef *ref);
