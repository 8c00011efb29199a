#include "ui/views/flow/panes.h"

#include "model/stacks/hiding.h"
#include "model/text/quantity.h"
#include "ui/views/flow/stack_rows.h"

#include "ui/shell/action.h"
#include "ui/shell/label.h"
#include "ui/views/text/code_text.h"

#include <limits.h>
#include <string.h>

enum {
    SCROLL_MARGIN = 4,        // lines kept in sight above and below the cursor
    NARROWEST_WITH_SIDE = 64, // below this width, only the pane with the focus is shown
    SOURCE_COLUMN = 48,       // where source text starts beside instructions
    SOURCE_ROOM = 28,         // the least room for that text
    TIME_WIDTH = 16,
    MAX_WRAPPED_ROWS = 3,
    NARROW_SOURCE = 48, // a source pane below this width quarters the indentation
    MIDDLE = INT_MIN,   // as cursor_y: put the cursor in the middle of the pane
};

static const FlowLine *line_at(const FlowSnapshot *snapshot, size_t index)
{
    return &g_array_index(snapshot->lines, FlowLine, index);
}

static bool is_roomy(int pane_width)
{
    return pane_width >= SOURCE_COLUMN + SOURCE_ROOM;
}

static void draw_shifted(Panes *panes, Pen *pen, const StyledText *styled)
{
    panes->overflow = MAX(panes->overflow, styled_text_width(styled) - pen_room(pen));
    styled_text_draw_shifted(pen, styled, panes->shift);
}

// Beside an instruction: the source line that begins there, or on a narrow pane its number.
static void draw_aside(Pen *pen, const FlowLine *line, int pane_width)
{
    if (line->source_line == 0)
        return;

    g_autofree char *number = g_strdup_printf("%u", line->source_line);
    int spare = pen_room(pen) - styled_text_width(&line->text);
    int width = is_roomy(pane_width) ? pen_room(pen) - SOURCE_COLUMN : 0;

    if (width >= SHORTEST_NAME && spare >= SHORTEST_NAME) {
        Pen column = pen_take_right(pen, MIN(width, spare));
        pen_right(&column, ROLE_SOURCE, 6, number);
        pen_skip(&column, 2);
        pen_text(&column, ROLE_DIM, line->source_text ? line->source_text : "");
    } else if (spare > text_width(number) + 2) {
        Pen column = pen_take_right(pen, text_width(number) + 2);
        pen_format(&column, ROLE_SOURCE, ":%s", number);
    }
}

static void draw_gutter(Pen *pen, const FlowLine *line, bool is_cursor)
{
    if (line->mark)
        pen_format(pen, ROLE_KEY, "%c", line->mark);
    else if (line->bracket)
        pen_text(pen, line->is_selected ? ROLE_SELECTED : ROLE_ACCENT, line->bracket);
    else
        pen_text(pen, ROLE_SELECTED, line->is_selected ? "▌" : " ");

    if (line->is_stop)
        pen_text(pen, ROLE_ACCENT, is_cursor ? "▸" : " ");
}

// Calls are indented by their depth, less a base that keeps the cursor's in sight and seldom changes.
static int indent_of(const FlowSnapshot *snapshot, const FlowLine *line, int pane_width)
{
    enum {
        BASE_STEP = 4
    };
    int cells = is_roomy(pane_width) ? 2 : 1;
    int64_t most = pane_width / 4 / cells;
    int64_t deepest = line_at(snapshot, snapshot->cursor_line)->depth;
    int64_t least = deepest;

    for (size_t i = 0; i < snapshot->lines->len; i++)
        if (line_at(snapshot, i)->depth > 0 && (least == 0 || line_at(snapshot, i)->depth < least))
            least = line_at(snapshot, i)->depth;

    int64_t base = MAX(least - 1, deepest - most + BASE_STEP) / BASE_STEP * BASE_STEP;
    return cells * (int)CLAMP(line->depth - base - 1, 0, most);
}

// The operands show what faulted, so they keep their room before the word "fault" and the address do.
static void draw_fault(Panes *panes, const FlowLine *line, Pen *pen)
{
    StyledText text = line->text, sign = {0};
    bool has_room = styled_text_width(&text) + text_width(" ✗ fault ") <= pen_room(pen);
    styled_text_add(&sign, ROLE_ERROR, has_room ? "✗ fault" : "✗");
    styled_text_draw_right(pen, &sign);

    int needed = 0;
    for (size_t i = 0; i < text.count; i++)
        needed += text.pieces[i].kind == PIECE_DETAIL ? 0 : text_width(text.pieces[i].text);
    if (needed > pen_room(pen) && text.count > 2)
        text.pieces[0].kind = PIECE_DETAIL;

    if (panes->shift == 0)
        draw_aside(pen, line, panes->flow.width);
    draw_shifted(panes, pen, &text);
}

static void draw_line(Panes *panes, const FlowSnapshot *snapshot, size_t index, int y)
{
    const FlowLine *line = line_at(snapshot, index);
    bool is_cursor = index == snapshot->cursor_line;
    Highlight highlight = panes->stack_has_focus ? HIGHLIGHT_RESTING : HIGHLIGHT_CURSOR;
    Pen pen = pen_highlighted(panes->flow, y, is_cursor ? highlight : HIGHLIGHT_NONE);
    draw_gutter(&pen, line, is_cursor);

    if (line->time && is_roomy(panes->flow.width)) {
        Pen column = pen_take_right(&pen, MAX(text_width(line->time) + 2, TIME_WIDTH));
        pen_right(&column, ROLE_DIM, MAX(pen_room(&column) - 1, 0), line->time);
    }
    styled_text_draw_right(&pen, &line->figures);
    styled_text_draw_right(&pen, &line->notes);
    if (line->is_fault && !line->is_rule && line->depth == 0) {
        draw_fault(panes, line, &pen);
        return;
    }
    if (line->is_fault) {
        Pen sign = pen_take_right(&pen, text_width(" ✗ fault "));
        pen_text(&sign, ROLE_ERROR, " ✗ fault");
    }

    if (line->is_rule)
        pen_text(&pen, ROLE_BORDER, line->is_stop ? "─ " : "── ");
    else if (line->depth > 0)
        pen_skip(&pen, indent_of(snapshot, line, panes->flow.width));
    if (panes->shift == 0)
        draw_aside(&pen, line, panes->flow.width);
    draw_shifted(panes, &pen, &line->text);

    if (line->is_rule) {
        pen_skip(&pen, 1);
        pen_repeat(&pen, ROLE_BORDER, MAX(pen_room(&pen) - 1, 0), "─");
    }
}

// Keeps the cursor where it is on screen, but off the edges, and leaves no empty lines above or below.
static void scroll_flow(Panes *panes, const FlowSnapshot *snapshot)
{
    int height = panes->flow.height, margin = MIN(SCROLL_MARGIN, (height - 1) / 2);
    int above = (int)snapshot->cursor_line, below = (int)snapshot->lines->len - above - 1;
    int y = panes->cursor_y == MIDDLE ? height / 2 : CLAMP(panes->cursor_y, margin, height - 1 - margin);
    panes->cursor_y = MIN(MAX(y, height - 1 - below), above);
    panes->top_line = above - panes->cursor_y;
}

static void draw_flow(Panes *panes, const FlowSnapshot *snapshot, Rect area)
{
    static const char *const row_names[2][GRANULARITY_COUNT] = {{"instructions", "source lines", "calls"},
                                                                {"instructions", "source lines", "ranges"}};
    panes->flow = canvas_box(area, snapshot->is_sample ? "One sample" : "Flow", !panes->stack_has_focus);
    canvas_box_note(area, ROLE_DIM, row_names[snapshot->is_sample][snapshot->granularity]);

    if (panes->flow.height == 0)
        return;
    scroll_flow(panes, snapshot);
    for (int y = 0; y < panes->flow.height && panes->top_line + y < (int)snapshot->lines->len; y++)
        draw_line(panes, snapshot, (size_t)panes->top_line + (size_t)y, y);
}

typedef struct {
    Panes *panes;
    const FlowSnapshot *snapshot;
} StackPainter;

// A narrow pane has the room for a sign, but not for a word.
static const char *frame_sign(const Frame *frame)
{
    if (frame->marks & MARK_UNCERTAIN)
        return "?";
    if (frame->marks & MARK_INLINED)
        return "·";
    if (frame->marks & MARK_INTERRUPT)
        return "!";
    return frame->marks & MARK_TAIL_CALL ? "↳" : " ";
}

static void draw_frame(void *data, size_t row, Pen *pen)
{
    const StackPainter *painter = data;
    StackRow stack_row = g_array_index(painter->panes->stack_rows, StackRow, row);
    const Frame *frame = snapshot_frame(painter->snapshot, stack_row.frame);
    bool is_doubtful = frame->marks & (MARK_UNCERTAIN | MARK_GAP);
    pen_text(pen, is_doubtful ? ROLE_WARNING : ROLE_DIM, frame_sign(frame));
    StyledText text = {0}, notes = {0};
    styled_text_add_name(&text, is_doubtful ? ROLE_WARNING : ROLE_FUNCTION, frame_label(frame));

    g_autofree char *repeats = g_strdup_printf(" × %s", quantity_count(stack_row.repeats).text);
    if (stack_row.repeats > 1)
        styled_text_add(&text, ROLE_ACCENT, repeats);

    g_autofree char *marks = frames_describe_marks(frame->marks & (uint8_t)~MARK_GAP);
    g_autofree char *words = g_strdup_printf(*marks ? " %s" : "%s", marks);
    int spare = pen_room(pen) - MIN(styled_text_width(&text), pen_room(pen) * 3 / 4) - 2;
    if (text_width(words) <= spare - 4 && *marks) {
        styled_text_add(&text, ROLE_DIM, words);
        spare -= text_width(words);
    }

    g_autofree char *place =
        g_strdup_printf("%s:%u", frame->file ? code_file_name(frame->file) : "", frame->line);
    if (frame->line > 0 && painter->panes->shift == 0)
        styled_text_add(&notes, ROLE_SOURCE, text_width(place) <= spare ? place : strrchr(place, ':'));

    styled_text_draw_right(pen, &notes);
    draw_shifted(painter->panes, pen, &text);
}

static void draw_stack(Panes *panes, const FlowSnapshot *snapshot, Rect area)
{
    Rect inside = canvas_box(area, "Stack", panes->stack_has_focus);
    stack_rows_make(panes->stack_rows, snapshot, (size_t)inside.height);
    list_set_count(&panes->stack, panes->stack_rows->len);
    panes->stack.cursor = stack_rows_find(panes->stack_rows, snapshot->chosen_frame);
    StackPainter painter = {.panes = panes, .snapshot = snapshot};
    list_draw(&panes->stack, inside, panes->stack_has_focus, draw_frame, &painter);

    if (snapshot->is_partial)
        canvas_box_note(area, ROLE_WARNING, "partial");
    else if (snapshot->stack->len > (guint)inside.height)
        canvas_box_note(area, ROLE_DIM, quantity_of(snapshot->stack->len, "frame").text);

    Pen pen = pen_at(inside, (int)MIN(panes->stack_rows->len, (guint)inside.height));
    if (snapshot->is_partial)
        pen_text(&pen, ROLE_DIM,
                 snapshot->is_sample ? " callers were not recorded" : " looking for callers…");
    else if (snapshot->stack->len == 0)
        pen_text(&pen, ROLE_DIM, " no frame is known");
}

// The indentation that all of these lines have.
static int common_indent(char **lines)
{
    size_t least = SIZE_MAX;
    for (; *lines; lines++) {
        size_t indent = strspn(*lines, " ");
        if ((*lines)[indent] != '\0')
            least = MIN(least, indent);
    }
    return (int)MIN(least, INT_MAX);
}

// Only the current line wraps if it is too long. Returns the rows that the line took.
static int draw_source_line(Rect area, int y, const char *number, const char *text, bool is_current)
{
    int indent = (int)strspn(text, " ");
    int shown_indent = area.width < NARROW_SOURCE ? (indent + 3) / 4 : indent;
    int width = area.width - text_width(number) - 1 - shown_indent;
    bool wraps = is_current && width >= SHORTEST_NAME && text_width(text + indent) > width;
    g_autoptr(GPtrArray) parts = wraps ? text_wrap(text + indent, width) : NULL;
    int rows = parts ? MIN((int)parts->len, MAX_WRAPPED_ROWS) : 1;

    for (int row = 0; row < rows; row++) {
        Pen pen = pen_highlighted(area, y + row, is_current ? HIGHLIGHT_RESTING : HIGHLIGHT_NONE);
        pen_left(&pen, is_current ? ROLE_SOURCE : ROLE_DIM, text_width(number), row == 0 ? number : "");
        pen_text(&pen, ROLE_ACCENT, is_current && row == 0 ? "▸" : " ");
        pen_skip(&pen, shown_indent);
        pen_text(&pen, is_current ? ROLE_STRONG : ROLE_TEXT, parts ? parts->pdata[row] : text + indent);
    }
    return rows;
}

static void draw_source_lines(const Panes *panes, const SourceText *source, uint32_t current, Rect area)
{
    uint32_t first = (uint32_t)MAX((int64_t)current - (area.height - 1) / 2, 1);
    uint32_t count = (uint32_t)MIN((size_t)area.height, source->line_count - first + 1);

    g_auto(GStrv) lines = g_new0(char *, count + 1);
    for (uint32_t i = 0; i < count; i++)
        lines[i] = code_expand_tabs(source_text_line(source, first + i));

    g_autofree char *widest = g_strdup_printf("%u", first + count - 1);
    int indent = common_indent(lines), y = 0;
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *number = g_strdup_printf("%*u", (int)strlen(widest), first + i);
        int cells = MIN(indent, INT_MAX - panes->shift) + panes->shift;
        y += draw_source_line(area, y, number, text_skip_cells(lines[i], &cells), first + i == current);
    }
}

static char *explain_lack_of_source(const FlowSnapshot *snapshot, const Frame *frame, const Session *session)
{
    if (frame && g_strcmp0(frame->name, HIDDEN_NAME) == 0)
        return g_strdup("All frames of this stack are hidden.");
    if (!frame || frame->place == NO_PLACE)
        return g_strdup("It is not known which code ran here.");

    const BinaryInfo *binary = binary_info(image_binary(session->image, place_binary(frame->place)));
    if (binary->remedy)
        return g_strdup_printf("%s is %s. Info (%s) tells where it was looked for and how to supply it.",
                               binary->name, binary_status_name(binary->status),
                               action_view_key(VIEW_INFO).text);
    if (!frame->file || frame->line == 0)
        return g_strdup_printf("%s has no line information for this code.", binary->name);
    if (snapshot->source)
        return g_strdup_printf("%s has no line %u.", snapshot->source->path, frame->line);
    return g_strdup_printf("Not found. Put it beside the binary or the trace.\n\n%s", frame->file);
}

static void draw_source(const Panes *panes, const FlowSnapshot *snapshot, const Session *session, Rect area)
{
    const Frame *frame = snapshot_frame(snapshot, snapshot->chosen_frame);
    Rect inside = canvas_box(area, frame && frame->file ? code_file_name(frame->file) : "Source", false);
    if (frame && source_text_line(snapshot->source, frame->line)) {
        draw_source_lines(panes, snapshot->source, frame->line, inside);
        return;
    }
    g_autofree char *text = explain_lack_of_source(snapshot, frame, session);
    canvas_paragraph(rect_inset(inside, 1, 0), ROLE_DIM, text);
}

static void draw_lane(Panes *panes, const FlowSnapshot *snapshot, Pen *pen)
{
    int width = pen_room(pen) - 2, marker = MIN((int)(snapshot->lane_place * width), width - 1);
    panes->lane = (Rect){0};
    if (snapshot->lane_place < 0 || width < 4)
        return;

    pen_text(pen, ROLE_BORDER, "▕");
    panes->lane = (Rect){.x = pen->x, .y = pen->y, .width = width, .height = 1};

    for (int cell = 0; cell < width; cell++) {
        int first = cell * LANE_SLOTS / width, end = MAX((cell + 1) * LANE_SLOTS / width, first + 1);
        double sum = 0;
        for (int slot = first; slot < end; slot++)
            sum += snapshot->lane[slot];
        if (cell == marker)
            pen_text(pen, ROLE_KEY, "▲");
        else
            pen_level(pen, ROLE_BAR, sum / (end - first));
    }
    pen_text(pen, ROLE_BORDER, "▏");
}

static void draw_status(Panes *panes, const FlowSnapshot *snapshot, const Session *session, Rect area)
{
    // Room for the status to grow, so that the lane keeps still.
    enum {
        STATUS_WIDTH = 42
    };
    Pen pen = pen_at(area, 0);
    pen_format(&pen, ROLE_STRONG, " %s ",
               label_thread(schedule_thread(session->schedule, snapshot->thread)).text);
    Pen status = pen_take_right(&pen, MAX(text_width(snapshot->status) + 2, STATUS_WIDTH));
    pen_right(&status, ROLE_TEXT, MAX(pen_room(&status) - 1, 0), snapshot->status);
    draw_lane(panes, snapshot, &pen);
}

void panes_draw(Panes *panes, const FlowSnapshot *snapshot, const Session *session, Rect area)
{
    draw_status(panes, snapshot, session, rect_take_top(&area, 1));
    panes->overflow = 0;
    panes->stack.area = (Rect){0};

    if (panes->is_wide || area.width < NARROWEST_WITH_SIDE) {
        if (panes->stack_has_focus)
            draw_stack(panes, snapshot, area);
        else
            draw_flow(panes, snapshot, area);
        return;
    }

    Rect side = rect_take_right(&area, area.width * 2 / 5);
    draw_flow(panes, snapshot, area);
    draw_stack(panes, snapshot, rect_take_top(&side, side.height >= 10 ? side.height * 9 / 20 : side.height));
    if (side.height > 0)
        draw_source(panes, snapshot, session, side);
}

void panes_follow(Panes *panes, const FlowSnapshot *old, const FlowSnapshot *snapshot)
{
    if (!old || old->reason || snapshot->has_jumped)
        panes->cursor_y = MIDDLE;
    if (panes->cursor_y == MIDDLE || snapshot->reason || old->numbering != snapshot->numbering)
        return;

    int old_row = line_at(old, old->cursor_line)->row;
    for (size_t i = 0; i < snapshot->lines->len; i++)
        if (line_at(snapshot, i)->is_stop && line_at(snapshot, i)->row == old_row)
            panes->cursor_y += (int)snapshot->cursor_line - (int)i;
}

const FlowLine *panes_line_at(const Panes *panes, const FlowSnapshot *snapshot, int x, int y)
{
    size_t index = (size_t)panes->top_line + (size_t)y - (size_t)panes->flow.y;
    return rect_contains(panes->flow, x, y) && index < snapshot->lines->len ? line_at(snapshot, index) : NULL;
}
