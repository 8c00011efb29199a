// perf 6.1 prints the user frames of a call chain as offsets into their files, without naming the files. A
// resolver finds the run-time addresses again: it tries each mapping, and takes the one that has a fitting
// instruction at the offset, such as a call just before a return address. One thread at a time may use a
// resolver.
#pragma once

#include "decode/image/image.h"

typedef struct FrameResolver FrameResolver;

FrameResolver *frame_resolver_new(const Image *image);
void frame_resolver_free(FrameResolver *resolver);

// Above 0 if the sample's frames fit the code better as offsets, below 0 if better as addresses.
int frame_resolver_weigh(FrameResolver *resolver, const MemoryMap *memory_map, const Sample *sample);

// Replaces the sample's offsets by addresses. False if it had to cut the chain at a frame that fits several
// binaries.
bool frame_resolver_resolve(FrameResolver *resolver, const MemoryMap *memory_map, Sample *sample);
