// Which frames a selection's --hide patterns leave out. What a hidden frame ran counts for its nearest shown
// caller. One thread at a time may use a Hiding.
#pragma once

#include "model/session/selection.h"
#include "model/stacks/frames.h"

#define HIDE_SYSTEM "@system"
#define HIDE_KERNEL "@kernel"
#define HIDE_HEADERS "@headers"
#define HIDE_INLINED "@inlined"

// The name of the frame that stands in for a stack with no shown frame.
#define HIDDEN_NAME "[hidden]"

// The classes that leave just the user's own code. It ends with NULL.
extern const char *const hiding_foreign_classes[];

// A pattern is one of the classes above, a binary's base name, a function's name, or the start of either name
// followed by '*'. Fails with a usage error.
bool hiding_check_pattern(const char *pattern, GError **error);
// Notes each pattern that seems to mean a library, but names none of the image's.
void hiding_note_wrong_libraries(const Selection *selection, const Image *image, Notes *notes);

typedef struct Hiding Hiding;

// NULL if the selection hides nothing. The functions below accept that.
Hiding *hiding_new(const Selection *selection, const Image *image);
void hiding_free(Hiding *hiding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hiding, hiding_free)

bool hiding_covers(Hiding *hiding, const Frame *frame);
// The same for the frame of the function with this entry.
bool hiding_covers_function(Hiding *hiding, Place function);

// Removes the hidden frames (Frame) from `first` on. Those of a gap stay, since they may stand for shown
// frames.
void hiding_remove(Hiding *hiding, GArray *frames, guint first);
// The same for a whole stack. If no frame is left, the stack gets the stand-in.
void hiding_apply(Hiding *hiding, GArray *stack);

// The frame to show for a stack that has no shown frame: "[hidden]", or as frames_stand_in() gives it.
Frame hiding_stand_in(const Hiding *hiding, const Image *image, const ContextTree *tree, ContextId context);
