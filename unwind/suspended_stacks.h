// The stacks that a thread has switched away from, as coroutines do, by the places where they would go on.
#pragma once

#include "unwind/context_tree.h"

typedef struct Parking Parking;

Parking *parking_new(void);
void parking_free(Parking *parking);

void parking_leave(Parking *parking, const ContextTree *tree, ContextId top);

// The context that goes on at `place`, if all parked stacks that could agree on it; else ROOT_CONTEXT.
ContextId parking_resume(Parking *parking, const ContextTree *tree, Place place);
