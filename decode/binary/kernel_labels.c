#include "decode/binary/kernel_labels.h"

#include "decode/x86/instruction.h"

#include <string.h>

enum {
    FUNCTION_ALIGNMENT = 16
};

static uint64_t address_of(const Symbol *symbols, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(symbols[i].name, name) == 0)
            return symbols[i].address;
    return 0;
}

// NULL unless one section contains all of the function.
static const uint8_t *code_of(const Function *function, const Section *sections, size_t count)
{
    for (const Section *section = sections; section < sections + count; section++)
        if (section->bytes && section->is_executable && function->start >= section->address &&
            function->end - section->address <= section->size)
            return section->bytes + (function->start - section->address);
    return NULL;
}

static bool is_nop(const uint8_t *code, size_t length)
{
    while (length > 1 && (*code == 0x66 || *code == 0x2e)) { // prefixes that only lengthen it
        code++;
        length--;
    }
    return code[0] == 0x90 || (length > 1 && code[0] == 0x0f && code[1] == 0x1f);
}

// int3, hlt and ud2.
static bool is_trap(const uint8_t *code, size_t length)
{
    return code[0] == 0xcc || code[0] == 0xf4 || (length > 1 && code[0] == 0x0f && code[1] == 0x0b);
}

// Whether the last instruction before any padding goes on to the next. A call at the end is one that never
// returns.
static bool falls_through(InstructionReader *reader, const uint8_t *code, size_t size)
{
    bool goes_on = false;
    Instruction last;
    for (size_t at = 0; at < size; at += last.length) {
        if (!instruction_read(reader, code + at, size - at, MODE_64_BIT, &last, 1))
            return false;
        if (!is_nop(code + at, last.length))
            goes_on = (last.class == INSTRUCTION_PLAIN || last.class == INSTRUCTION_CONDITIONAL) &&
                      !is_trap(code + at, last.length);
    }
    return goes_on;
}

void kernel_labels_join(GArray *functions, const Symbol *symbols, size_t symbol_count,
                        const Section *sections, size_t section_count)
{
    uint64_t start = address_of(symbols, symbol_count, "__entry_text_start");
    uint64_t end = address_of(symbols, symbol_count, "__entry_text_end");
    g_autoptr(InstructionReader) reader = instruction_reader_new();

    for (guint i = 1; start != 0 && i < functions->len; i++) {
        Function *function = &g_array_index(functions, Function, i);
        const Function *before = function - 1;
        if (before->start < start || function->start >= end || before->end != function->start ||
            function->entry != function->start)
            continue;

        const uint8_t *code = code_of(before, sections, section_count);
        if (function->start % FUNCTION_ALIGNMENT != 0 ||
            (code && falls_through(reader, code, before->end - before->start)))
            function->entry = before->entry;
    }
}
