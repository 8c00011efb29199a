// Unwinds a sample over one binary by llvm-profgen's rules, so that compiler profiles come out the same:
// from the call chain backwards in time, undoing one branch after another.
#pragma once

#include "unwind/lbr/locator.h"
#include "unwind/lbr/step_list.h"

typedef struct BinaryRules BinaryRules;

BinaryRules *binary_rules_new(Locator *locator, bool with_stacks);
void binary_rules_free(BinaryRules *rules);

Unwinding binary_rules_unwind(BinaryRules *rules, const Event *event, const Sample *sample, ContextTree *tree,
                              StepList *steps);
