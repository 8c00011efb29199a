// The steps of the sample that is being unwound. Start with all zeros.
#pragma once

#include "unwind/lbr/unwinding.h"

typedef struct {
    UnwoundStep *items;
    size_t count, capacity;
} StepList;

#define STEP_LIST_FIRST_CAPACITY 64

// The pointer is valid until the next step is added.
static inline UnwoundStep *step_list_add(StepList *list, size_t entry)
{
    if (list->count == list->capacity) {
        list->capacity = MAX(STEP_LIST_FIRST_CAPACITY, list->capacity * 2);
        list->items = g_renew(UnwoundStep, list->items, list->capacity);
    }

    UnwoundStep *step = &list->items[list->count++];
    *step = (UnwoundStep){.entry = (uint32_t)entry};
    return step;
}
