#include "ui/views/flow/snapshot.h"

FlowSnapshot *snapshot_new(void)
{
    FlowSnapshot *snapshot = g_new0(FlowSnapshot, 1);
    snapshot->strings = g_string_chunk_new(4096);
    snapshot->lines = g_array_new(false, true, sizeof(FlowLine));
    snapshot->thread = NO_INDEX;
    snapshot->lane_place = -1;
    return snapshot;
}

void snapshot_free(FlowSnapshot *snapshot)
{
    if (!snapshot)
        return;

    g_string_chunk_free(snapshot->strings);
    g_array_unref(snapshot->lines);
    g_clear_pointer(&snapshot->stack, g_array_unref);
    g_free(snapshot);
}

void snapshot_say(FlowSnapshot *snapshot, const char *message)
{
    snapshot->message = message;
    snapshot->is_complaint = false;
}

void snapshot_complain(FlowSnapshot *snapshot, const char *message)
{
    snapshot->message = message;
    snapshot->is_complaint = true;
}

FlowLine *snapshot_add_line(FlowSnapshot *snapshot, int row)
{
    g_array_append_val(snapshot->lines, ((FlowLine){.row = row}));
    return &g_array_index(snapshot->lines, FlowLine, snapshot->lines->len - 1);
}

FlowLine *snapshot_add_rule(FlowSnapshot *snapshot, int row, Role role, const char *text)
{
    FlowLine *line = snapshot_add_line(snapshot, row);
    line->is_rule = true;
    styled_text_add(&line->text, role, text);
    return line;
}

const Frame *snapshot_frame(const FlowSnapshot *snapshot, size_t from_innermost)
{
    if (!snapshot->stack || from_innermost >= snapshot->stack->len)
        return NULL;
    return &g_array_index(snapshot->stack, Frame, snapshot->stack->len - 1 - from_innermost);
}
