// An open trace: the recording, its code and its schedule. Every question to the model starts here.
// Any thread may ask, several at once.
#pragma once

#include "decode/image/image.h"
#include "model/session/schedule.h"
#include "model/session/selection.h"

typedef struct Trace Trace;

typedef struct {
    Recording *recording;
    Image *image;
    Schedule *schedule;
    unsigned threads;
    uint64_t start_time, end_time; // of the sideband, the samples and the trace; NO_TIME if untimed
    Trace *trace;                  // the state of PT decoding
} Session;

typedef struct {
    bool is_pt;
    uint32_t event; // otherwise the sampled event's index
} Source;

// The selection's event; by default PT, else the first event with branch stacks, else the first with samples.
// Fails if the event is unknown or the recording holds neither trace nor samples.
bool session_source(const Session *session, const Selection *selection, Source *source, GError **error);
