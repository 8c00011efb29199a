// Text in pieces with roles, which a worker can put together and a view can fit to any width.
#pragma once

#include "ui/shell/canvas.h"

#define SHORTEST_NAME 12 // cells

// What becomes of a piece when its line is too long.
typedef enum {
    PIECE_PLAIN,
    PIECE_DETAIL, // left out
    PIECE_NAME,   // shortened, if leaving out the details is not enough
} PieceKind;

typedef struct {
    const char *text;
    Role role;
    PieceKind kind;
} TextPiece;

typedef struct {
    TextPiece pieces[12];
    size_t count;
} StyledText;

// Formats text that lives as long as `strings`.
const char *styled_text_format(GStringChunk *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Each keeps the pointer, so the text must live as long as `styled`.
void styled_text_add(StyledText *styled, Role role, const char *text);
void styled_text_add_name(StyledText *styled, Role role, const char *name);
void styled_text_add_detail(StyledText *styled, Role role, const char *detail);
int styled_text_width(const StyledText *styled);

void styled_text_draw(Pen *pen, const StyledText *whole);
// Scrolled sideways: leaves out the first `shift` cells, and shortens nothing unless `shift` is 0.
void styled_text_draw_shifted(Pen *pen, const StyledText *styled, int shift);
// Draws into a column that it cuts off the pen's right end. Empty text takes no column.
void styled_text_draw_right(Pen *pen, const StyledText *styled);

// Skips up to `*cells` cells at the front of the text, and subtracts what it skipped from `*cells`.
const char *text_skip_cells(const char *text, int *cells);
