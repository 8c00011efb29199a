#include "ui/commands/dump/dump.h"

void dump_row(Dump *dump, const DumpRow *row)
{
    if (dump->is_counting)
        dump->counted++;
    else if (dump->to_skip > 0)
        dump->to_skip--;
    else
        fields_print(dump->fields, dump->request, dump->hiding, dump->table, row);
}

bool dump_is_printing(const Dump *dump)
{
    return !dump->is_counting && dump->to_skip == 0;
}

bool dump_wants_more(const Dump *dump)
{
    if (dump->is_counting)
        return dump->counted < dump->last;
    return !table_has_failed(dump->table);
}

void dump_start_printing(Dump *dump)
{
    dump->is_counting = false;
    dump->to_skip = dump->counted - MIN(dump->counted, dump->last);
}

void dump_items(Dump *dump, size_t count, void (*dump_item)(void *data, size_t index), void *data)
{
    size_t first = dump->is_counting ? count : 0;
    while (first > 0 && dump_wants_more(dump))
        dump_item(data, --first);

    dump_start_printing(dump);
    progress_begin(dump->request->progress, "printing", count - first);
    for (size_t index = first; index < count && dump_wants_more(dump); index++) {
        dump_item(data, index);
        progress_advance(dump->request->progress, 1);
    }
}

void dump_describe_owner(GString *text, const DumpRow *row)
{
    if (row->comm)
        g_string_append_printf(text, ", %s", row->comm);
    if (row->pid != NO_ID)
        g_string_append_printf(text, ", pid %d", row->pid);
    if (row->tid != NO_ID)
        g_string_append_printf(text, ", tid %d", row->tid);
    if (row->cpu != NO_ID)
        g_string_append_printf(text, ", CPU %d", row->cpu);
}

const char *dump_branch_kind(InstructionClass class)
{
    static const char *const kinds[] = {
        [INSTRUCTION_CONDITIONAL] = "conditional",     [INSTRUCTION_JUMP] = "jump",
        [INSTRUCTION_INDIRECT_JUMP] = "indirect-jump", [INSTRUCTION_CALL] = "call",
        [INSTRUCTION_INDIRECT_CALL] = "indirect-call", [INSTRUCTION_RETURN] = "return",
        [INSTRUCTION_FAR_CALL] = "far-call",           [INSTRUCTION_FAR_RETURN] = "far-return",
        [INSTRUCTION_FAR_JUMP] = "far-jump",           [INSTRUCTION_PTWRITE] = NULL,
    };
    return kinds[class];
}
