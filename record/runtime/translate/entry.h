// The code at the start of a unit, before its first instruction.
#pragma once

#include "record/runtime/translate/builder.h"
#include "record/runtime/translate/source.h"

// Builds what the unit's kind calls for, and for generated code the check of its source.
void build_entry(Builder *builder, const Source *source);
