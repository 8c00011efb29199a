// An open trace: the recording, its code and its schedule. Every question to the model starts here.
// Several threads may ask at once. Questions that must index PT flow take turns; see model/pt/indexer.h.
#pragma once

#include "decode/image/image.h"
#include "model/session/schedule.h"
#include "model/session/selection.h"

typedef struct Trace Trace;

typedef struct {
    Recording *recording;
    Image *image;
    Schedule *schedule;
    unsigned threads;              // how many threads of our own may work on a question
    uint64_t start_time, end_time; // of the sideband, the samples and the trace; NO_TIME if untimed
    Trace *trace;                  // the state of PT decoding
} Session;

// Where a question's counts come from: PT, or the samples of one event.
typedef struct {
    bool is_pt;
    uint32_t event; // otherwise the sampled event's index
} Source;

// The selection's event; by default PT, else the first event with branch stacks, else the first with samples.
// Fails if the event is unknown or the recording contains neither trace nor samples.
// On a hybrid CPU, the default is the combined event of all kinds of core.
bool session_source(const Session *session, const Selection *selection, Source *source, GError **error);

// Warns of the samples that the default source leaves out. A NULL selection stands for one without --event.
void session_note_other_sources(const Session *session, const Selection *selection, Notes *notes);

// How much of the time from `from` to `to` the thread spent in ptview's software engine, on the CPU or off
// it. No duration should count that. It is 0 for other recordings.
uint64_t session_time_in_recorder(const Session *session, uint32_t thread, uint64_t from, uint64_t to);
