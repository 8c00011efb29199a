#include "ui/views/calls/rows.h"

#include "ui/shell/label.h"

#define INSTRUCTIONS_WIDTH ((int)sizeof " Instructions")
#define START_WIDTH ((int)sizeof " +123.4567 ms")
#define FINEST_START_NS 100

// The text of a row's figures, or of their headings.
typedef struct {
    const char *elapsed, *on_cpu, *off_cpu, *instructions, *start;
} CallCells;

// Leaves out the columns that the trace's clock cannot fill.
static void draw_cells(const Calls *view, Pen *pen, Role role, CallCells cells)
{
    CallClock clock = view->table->clock;
    if (clock.timing != TIMING_NONE)
        pen_right(pen, role, FIGURE_WIDTH, cells.elapsed);
    if (clock.knows_off_cpu) {
        pen_right(pen, role, FIGURE_WIDTH, cells.on_cpu);
        pen_right(pen, role, FIGURE_WIDTH, cells.off_cpu);
    }
    pen_right(pen, role, INSTRUCTIONS_WIDTH, cells.instructions);
    if (clock.timing != TIMING_NONE)
        pen_right(pen, role, START_WIDTH, cells.start);
    pen_skip(pen, 2);
}

static void draw_figures(const Calls *view, const Call *call, Role role, Pen *pen)
{
    uint64_t resolution = MAX(view->table->clock.tick, FINEST_START_NS);
    Label start = label_time(shell_session(view->shell), call->start, resolution);
    Quantity elapsed = quantity_duration(call_measure(call, MEASURE_ELAPSED));
    Quantity on_cpu = quantity_duration(call_measure(call, MEASURE_ON_CPU));
    Quantity off_cpu = quantity_duration(call->off_cpu);
    Quantity instructions = measure_quantity(MEASURE_INSTRUCTIONS, call->instructions);

    pen_left(pen, ROLE_SELECTED, 1, calls_is_selected(view, call) ? "●" : "");
    draw_cells(view, pen, role,
               (CallCells){
                   .elapsed = elapsed.text,
                   .on_cpu = on_cpu.text,
                   .off_cpu = call->off_cpu ? off_cpu.text : "",
                   .instructions = instructions.text,
                   .start = start.text,
               });
}

void calls_draw_call_headings(const Calls *view, Pen pen)
{
    static const CallCells headings = {
        .elapsed = "Elapsed",
        .on_cpu = "On CPU",
        .off_cpu = "Off CPU",
        .instructions = "Instructions",
        .start = "Start",
    };
    pen_skip(&pen, 1);
    draw_cells(view, &pen, ROLE_HEADING, headings);
    pen_text(&pen, ROLE_HEADING, "Thread");
}

void calls_draw_call(const Calls *view, const Call *call, Pen *pen)
{
    bool is_slow = call_measure_at_least(call, view->table->measure) > calls_function(view)->slow_above;
    draw_figures(view, call, is_slow ? ROLE_STRONG : ROLE_TEXT, pen);

    const Thread *thread = schedule_thread(shell_session(view->shell)->schedule, call->thread);
    pen_text(pen, ROLE_TEXT, label_thread(thread).text);

    if (call->ending == CALL_JUMPED_OUT)
        pen_text(pen, ROLE_WARNING, "  jumped out");
    if (call->parked > 0)
        pen_format(pen, ROLE_WARNING, "  parked for %s", quantity_duration(call->parked).text);
    if (call->misses_code)
        pen_text(pen, ROLE_WARNING, "  code missing");
}

void calls_draw_baseline(const Calls *view, const Call *call, Pen pen)
{
    draw_figures(view, call, ROLE_GOOD, &pen);
    pen_text(&pen, ROLE_GOOD, calls_is_typical(view, call) ? "(a typical call)" : "(the baseline)");
}
