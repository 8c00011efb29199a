// How a recording tells the user interface what it is doing. Nothing in record/ prints.
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ENDED_WITH_COMMAND,
    ENDED_BY_SIGNAL, // SIGUSR2
    ENDED_BY_TRIGGER,
    ENDED_BY_SIZE, // mappings and generated code alone have filled the file
    ENDED_BY_WRITE_ERROR,
} RecordEnding;

typedef struct {
    RecordEnding ending;
    uint64_t bytes;              // in the file
    uint64_t duration;           // in nanoseconds
    uint32_t processes, threads; // 0 where perf did the recording
    bool lacks_start;            // --last dropped the older trace of some thread
    bool lacks_middle;           // the size limit dropped trace
    uint64_t size_limit;
} RecordSummary;

// Any thread may call these. Texts are one line.
typedef struct {
    void (*tell)(const char *text);
    void (*warn)(const char *text);
    void (*start)(void); // the command is about to run
    // The file is complete. The command may still be running.
    void (*finish)(const RecordSummary *summary, const char *output);

    // Any thread may read these.
    _Atomic uint64_t bytes_written;
    atomic_bool command_has_ended;
} Observer;

void observer_tell(Observer *observer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void observer_warn(Observer *observer, const char *format, ...) G_GNUC_PRINTF(2, 3);
