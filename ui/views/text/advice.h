// What to record instead, for views that have nothing to show.
#pragma once

#define ADVICE_RECORD                                                                                        \
    "Record every instruction with\n"                                                                        \
    "  perf record -e intel_pt//u -- PROGRAM\n"                                                              \
    "or sample branches and stacks with\n"                                                                   \
    "  perf record -b -g -- PROGRAM"
