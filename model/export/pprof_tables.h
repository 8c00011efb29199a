// The tables of a pprof profile: strings, functions, locations and mappings. Samples refer to their rows by
// id. Each row is written when it is first asked for.
#pragma once

#include "model/export/protobuf.h"
#include "model/session/selection.h"
#include "model/stacks/frames.h"

// The fields of the outermost message.
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
};

typedef struct PprofTables PprofTables;

PprofTables *pprof_tables_new(ProtobufFile *file);
void pprof_tables_free(PprofTables *tables);

// Locations may be asked for only between these two calls. Strings and functions are shared by all traces,
// but each has its own locations and mappings. The mappings are written at the end.
void pprof_tables_begin_trace(PprofTables *tables, const Image *image, const Selection *selection);
void pprof_tables_end_trace(PprofTables *tables);

// The string's id. NULL counts as the empty string.
uint64_t pprof_tables_string(PprofTables *tables, const char *text);

// The id of the location of the context's function while it is at `place`, which may be NO_PLACE. It is 0
// where the context has no frame, as for a stub.
uint64_t pprof_tables_location(PprofTables *tables, const ContextTree *tree, ContextId context, Place place);
// The location that stands for a stack without frames.
uint64_t pprof_tables_stand_in(PprofTables *tables, const ContextTree *tree, ContextId context);
