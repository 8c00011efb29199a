// Opens a trace as a Session, and closes it.
#pragma once

#include "model/session/session.h"

typedef struct {
    ImageOptions image;
    CpuModel cpu;     // for errata; overrides the recording's when known
    unsigned threads; // 0 for all cores
} SessionOptions;

// Reads headers and sideband. Decodes no flow.
Session *session_open(const char *path, const SessionOptions *options, GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)
