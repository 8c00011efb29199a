// Which way to go, through a trace or a list.
#pragma once

typedef enum {
    BACKWARDS = -1,
    FORWARDS = 1,
} Direction;

static inline Direction direction_opposite(Direction direction)
{
    return direction == FORWARDS ? BACKWARDS : FORWARDS;
}
