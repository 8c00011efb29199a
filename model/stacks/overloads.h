// Tells apart functions that share a name, as C++ overloads do. The strings are never freed.
#pragma once

#include "model/stacks/frames.h"

// The name with its parameters, as in "add(int, int)"; the name alone where the symbol has none.
const char *overload_signature(const Image *image, Place function);
// The signature if the function's binary has overloads of it, or else the name. The first use of a large
// binary is slow.
const char *overload_label(const Image *image, Place function);

// Sets the signature of those frames (Frame) whose names are overloaded. `compared` is NULL, or the image of
// another build: its overloads count too, so that a function has the same label in both.
void overloads_label_frames(const Image *image, const Image *compared, GArray *frames);

// Whether the user means this function or frame: by its name, or by its signature, whatever the spaces in
// that.
bool overload_is_named(const Image *image, Place function, const char *name);
bool overload_frame_is_named(const Image *image, const Frame *frame, const char *name);
