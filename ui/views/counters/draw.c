#include "ui/views/counters/draw.h"

#include "model/text/quantity.h"
#include "ui/views/counters/state.h"
#include "ui/views/text/advice.h"

#include <inttypes.h>

enum {
    SIDE_BY_SIDE_WIDTH = 120, // from this width on, the source lies beside the instructions
    WIDEST_EXACT_COUNT = 11,  // wider counts are rounded, as in "1.2G"
    PROBES_WIDTH = 12,
    SHARE_BAR_WIDTH = 12,
    ROOM_FOR_WIDE_BAR = 85,
    ROOM_FOR_WIDE_PROBES = 75,
    MAX_NOTES = 3,
};

// How a count of 0 shows, and what it means.
static const struct {
    const char *sign, *meaning;
    Role role;
} zeros[] = {
    [COVERAGE_EXACT] = {"0", "exact: 0 = ran 0 times", ROLE_DIM},
    [COVERAGE_PARTIAL] = {"0?", "0? = not seen, but the trace has gaps", ROLE_WARNING},
    [COVERAGE_SAMPLED] = {"·", "sampled: · = in no sample", ROLE_DIM},
    [COVERAGE_NONE] = {"–", "– = not covered by the trace", ROLE_WARNING},
};

static bool needs_rounding(uint64_t highest)
{
    return text_width(quantity_count(highest).text) > WIDEST_EXACT_COUNT;
}

static int count_width(uint64_t highest)
{
    return MIN(MAX(text_width(quantity_count(highest).text), 2), WIDEST_EXACT_COUNT) + 1;
}

static void draw_count(Pen *pen, uint64_t count, uint64_t highest, Coverage coverage)
{
    if (count == 0) {
        pen_right(pen, zeros[coverage].role, count_width(highest), zeros[coverage].sign);
        return;
    }

    Quantity text = needs_rounding(highest) ? quantity_short_count(count) : quantity_count(count);
    pen_right(pen, role_heat((double)count / (double)highest), count_width(highest), text.text);
}

static void draw_heat(Pen *pen, const Annotation *annotation, uint64_t count, int bar_width)
{
    double fraction = count > 0 ? (double)count / (double)annotation->highest : 0;
    draw_count(pen, count, annotation->highest, annotation->coverage);
    pen_skip(pen, 1);
    pen_bar(pen, role_heat(fraction), bar_width, fraction);
}

static void draw_share(Pen *pen, uint64_t count, uint64_t whole)
{
    pen_right(pen, ROLE_NUMBER, 8, count > 0 ? quantity_percent(count, whole).text : "");
    pen_skip(pen, 1);
    pen_bar(pen, ROLE_BAR, pen_room(pen) > 5 * SHARE_BAR_WIDTH ? SHARE_BAR_WIDTH : SHARE_BAR_WIDTH / 3,
            count > 0 ? (double)count / (double)whole : 0);
    pen_skip(pen, 1);
}

static void draw_function(void *data, size_t row, Pen *pen)
{
    const FunctionList *list = ((CountersView *)data)->counts->list;
    const CountedFunction *functions = (CountedFunction *)list->functions->data;
    draw_count(pen, functions[row].instructions, functions[0].instructions, list->idle_coverage);
    draw_share(pen, functions[row].instructions, list->instructions);
    pen_name(pen, row < list->ran ? ROLE_FUNCTION : ROLE_DIM, functions[row].name);
}

static void draw_functions(CountersView *view, Rect area)
{
    const FunctionList *list = view->counts->list;
    Rect inside = canvas_box(area, "Functions, by their own instructions", true);
    if (list->functions->len > list->ran)
        canvas_box_note(area, zeros[list->idle_coverage].role, zeros[list->idle_coverage].meaning);
    list_draw(&view->lists[FOCUS_FUNCTIONS], inside, true, draw_function, view);
}

static int bar_width_in(const Pen *pen)
{
    return pen_room(pen) > ROOM_FOR_WIDE_BAR ? 6 : 3;
}

static void draw_code_row(void *data, size_t index, Pen *pen)
{
    const CountersView *view = data;
    const Annotation *annotation = view->annotation;
    const CodeRow *row = annotation_code(annotation, index);
    draw_heat(pen, annotation, row->count, bar_width_in(pen));

    bool is_on_line = row->source_row == view->lists[FOCUS_SOURCE].cursor;
    pen_text(pen, ROLE_ACCENT, is_on_line ? "│" : " ");

    if (annotation->has_probes) {
        Pen column =
            pen_take_right(pen, pen_room(pen) > ROOM_FOR_WIDE_PROBES ? 2 * PROBES_WIDTH : PROBES_WIDTH + 3);
        if (row->probes)
            pen_format(&column, ROLE_NUMBER, " probe %s", row->probes);
    }
    styled_text_draw_right(pen, &row->notes);
    styled_text_draw(pen, &row->text);
}

static void draw_source_row(void *data, size_t index, Pen *pen)
{
    const Annotation *annotation = ((CountersView *)data)->annotation;
    const SourceRow *row = annotation_source(annotation, index);
    int bar_width = bar_width_in(pen);
    if (row->code_row != NO_ROW)
        draw_heat(pen, annotation, annotation_code(annotation, row->code_row)->count, bar_width);
    else
        pen_skip(pen, row->line > 0 ? count_width(annotation->highest) + 1 + bar_width : 1);

    if (row->line > 0)
        pen_format(pen, ROLE_SOURCE, "%5u  ", row->line);
    styled_text_draw(pen, &row->text);
}

static void draw_code(CountersView *view, Rect area)
{
    const Annotation *annotation = view->annotation;
    Rect inside = canvas_box(area, annotation->has_probes ? "Instructions and probes" : "Instructions",
                             view->focus == FOCUS_CODE);
    canvas_box_note(area, zeros[annotation->coverage].role, zeros[annotation->coverage].meaning);
    if (annotation->code->len == 0) {
        canvas_explain(inside, "No symbol or unwind table shows where this code's functions are.", NULL);
        return;
    }

    const CodeRow *row = annotation_code(annotation, view->lists[FOCUS_CODE].cursor);
    if (annotation->has_probes && inside.height > 4) {
        Pen pen = pen_at(rect_take_bottom(&inside, 1), 0);
        pen_format(&pen, ROLE_DIM, " probes here: %s", row->all_probes ? row->all_probes : "none");
    }
    list_draw(&view->lists[FOCUS_CODE], inside, view->focus == FOCUS_CODE, draw_code_row, view);
}

static void draw_source(CountersView *view, Rect area)
{
    Rect inside = canvas_box(area, "Source", view->focus == FOCUS_SOURCE);
    if (view->annotation->lacks_source)
        canvas_box_note(area, ROLE_WARNING, "put missing files beside the binary");
    list_draw(&view->lists[FOCUS_SOURCE], inside, view->focus == FOCUS_SOURCE, draw_source_row, view);
}

typedef struct {
    const ContextRow *rows;
    uint64_t total;
} ContextPainter;

static void draw_context(void *data, size_t index, Pen *pen)
{
    const ContextPainter *painter = data;
    draw_count(pen, painter->rows[index].count, painter->rows[0].count, COVERAGE_EXACT);
    draw_share(pen, painter->rows[index].count, painter->total);
    pen_text(pen, ROLE_TEXT, painter->rows[index].text);
}

static void draw_contexts(CountersView *view, Rect area)
{
    ContextPainter painter = {.rows = (ContextRow *)view->contexts->data};
    for (size_t i = 0; i < view->contexts->len; i++)
        painter.total += painter.rows[i].count;

    g_autofree char *title = g_strdup_printf(
        "%" PRIx64 " ran in %s",
        place_address(annotation_code(view->annotation, view->lists[FOCUS_CODE].cursor)->place),
        quantity_of(view->contexts->len, "context").text);
    Rect inside = canvas_box(area, title, true);
    canvas_box_note(area, ROLE_DIM, "Enter shows it in Flow");
    list_draw(&view->lists[FOCUS_CONTEXTS], inside, true, draw_context, &painter);
}

static void draw_annotation(CountersView *view, Rect area)
{
    bool has_source = view->annotation->source->len > 0;
    if (view->focus == FOCUS_CONTEXTS) {
        draw_contexts(
            view, rect_take_bottom(&area, CLAMP((int)view->contexts->len + 2, 3, MAX(area.height / 2, 3))));
        has_source &= area.width >= SIDE_BY_SIDE_WIDTH;
    }

    if (has_source && area.width >= SIDE_BY_SIDE_WIDTH)
        draw_source(view, rect_take_left(&area, area.width * 9 / 20));
    else if (has_source)
        draw_source(view,
                    rect_take_top(&area, MIN(area.height * 2 / 5, (int)view->annotation->source->len + 2)));
    draw_code(view, area);
}

// Says which contexts the counts are of.
static void draw_scope(const CountersView *view, Pen *pen)
{
    const Annotation *annotation = view->annotation;
    if (annotation && annotation->callers) {
        pen_format(pen, ROLE_SELECTED, "context %d of %u: %s", annotation->context_rank + 1,
                   annotation->contexts->len, annotation->callers);
    } else if (view->pattern) {
        pen_text(pen, ROLE_SELECTED, "only in ");
        pen_name(pen, ROLE_SELECTED, view->pattern);
    } else if (annotation) {
        pen_format(pen, ROLE_TEXT, "%s%s", annotation->contexts->len > 1 ? "all " : "",
                   quantity_of(annotation->contexts->len, "context").text);
    } else {
        pen_format(pen, ROLE_TEXT, "%s of %s ran", quantity_count(view->counts->list->ran).text,
                   quantity_of(view->counts->list->functions->len, "function").text);
    }
}

static void draw_header(const CountersView *view, Rect row)
{
    Pen pen = pen_at(row, 0);
    pen_skip(&pen, 1);
    if (view->annotation) {
        Pen name = pen_take(&pen, MIN(text_width(view->annotation->name), row.width / 2));
        pen_name(&name, ROLE_STRONG, view->annotation->name);
        pen_text(&pen, ROLE_DIM, " · ");
    }
    pen_text(&pen, view->annotation ? ROLE_TEXT : ROLE_STRONG, view->counts->binary->name);
    pen_text(&pen, ROLE_DIM, " · ");
    draw_scope(view, &pen);
}

// The warnings stay on screen, since what was lost affects every count.
static void draw_notes(const Notes *notes, Rect *area)
{
    size_t count = MIN(notes_length(notes), (size_t)MIN(MAX_NOTES, area->height / 6));
    Rect rows = rect_take_bottom(area, (int)count);
    for (size_t i = 0; i < count; i++) {
        const Note *note = notes_at(notes, i);
        Pen pen = pen_at(rows, (int)i);
        if (note->count > 0)
            pen_format(&pen, ROLE_WARNING, " %s ×", quantity_count(note->count).text);
        pen_format(&pen, ROLE_WARNING, " %s", note->cause);
    }
}

void counters_draw(void *data, Rect area)
{
    CountersView *view = data;
    const Counts *counts = view->counts;

    // A list that is not drawn must not take clicks.
    for (Focus focus = 0; focus < FOCUS_COUNT; focus++)
        view->lists[focus].area = (Rect){0};

    if (!counts) {
        canvas_explain(area, view->counting ? "Counting…" : "Cancelled. Ctrl-L counts again.", NULL);
        return;
    }
    if (counts->failure) {
        g_autofree char *reason = g_strdup_printf("There are no counts: %s.", counts->failure);
        canvas_explain(area, reason, counts->binary && !counts->binary->remedy ? ADVICE_RECORD : NULL);
        return;
    }

    draw_header(view, rect_take_top(&area, 1));
    if (view->focus == FOCUS_FUNCTIONS) {
        draw_notes(counts->notes, &area);
        draw_functions(view, area);
    } else if (view->annotation) {
        draw_annotation(view, area);
    } else if (!view->job) {
        canvas_explain(area, "Cancelled. Ctrl-L counts again.", NULL);
    }
}
