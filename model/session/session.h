// An open trace: the recording, its code and its schedule. Every question to the model starts here.
// Any thread may ask, several at once.
#pragma once

#include "decode/image/image.h"
#include "model/session/schedule.h"
#include "model/session/selection.h"

typedef struct {
    ImageOptions image;
    CpuModel cpu;     // for errata; overrides the recording's when known
    unsigned threads; // 0 for all cores
} SessionOptions;

typedef struct Trace Trace;

typedef struct {
    Recording *recording;
    Image *image;
    Schedule *schedule;
    unsigned threads;
    uint64_t start_time, end_time; // of the sideband, the samples and the trace; NO_TIME if untimed
    Trace *trace;                  // the state of PT decoding
} Session;

// Reads headers and sideband. Decodes no flow.
Session *session_open(const char *path, const SessionOptions *options, GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

typedef struct {
    bool is_pt;
    uint32_t event; // otherwise the sampled event's index
} Source;

// The selection's event; by default PT, else the first event with branch stacks, else the first with samples.
// Fails if the event is unknown or the recording holds neither trace nor samples.
bool session_source(const Session *session, const Selection *selection, Source *source, GError **error);

// Scans the whole trace for PSBs, the first time.
uint64_t session_count_blocks(Session *session);

// How many times a PSB block's flow has been decoded.
uint64_t session_decoded_blocks(const Session *session);
