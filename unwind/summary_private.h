// The inside of a summary, which summary.c writes and summary_join.c reads.
#pragma once

#include "unwind/block_counter.h"

// The flow between two events that stack_settle() cannot apply.
typedef struct {
    uint32_t first_row, end_row; // the rows that the piece added
    uint32_t top;                // the row of the top frame at its end
    // A fresh piece begins at a root row of its own, which stands for the whole stack at that point. The
    // other pieces go on with the rows of the piece before, across a PSB.
    bool is_fresh;
    bool begins_span;
    bool has_run;    // it contains instructions
    bool entered;    // as in StackTip, at its end
    FlowEvent event; // the event that ends it
} SummaryPiece;

// One context of one piece.
typedef struct {
    Context context; // its parent is the index of a row
    uint64_t weight;
} SummaryRow;

struct Summary {
    const Block *blocks;
    GArray *rows;             // SummaryRow
    GArray *pieces;           // SummaryPiece
    BlockCounts block_counts; // all NULL if no blocks are counted
};
