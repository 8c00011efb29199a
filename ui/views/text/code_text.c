#include "ui/views/text/code_text.h"

#include "decode/elf/symbol_name.h"

#include <inttypes.h>
#include <string.h>

#define TAB_WIDTH 4

void code_add_address(CodeWriter writer, StyledText *styled, Place place)
{
    styled_text_add(styled, ROLE_DIM,
                    styled_text_format(writer.strings, "%6" PRIx64 "  ", place_address(place)));
}

void code_add_target(CodeWriter writer, StyledText *styled, Place from, Place target)
{
    const Image *image = writer.image;
    Place entry = image_function_entry(image, target);
    if (place_binary(target) == UNMAPPED_BINARY) {
        styled_text_add(styled, ROLE_ERROR,
                        styled_text_format(writer.strings, "0x%" PRIx64, place_address(target)));
    } else if (target != entry && entry == image_function_entry(image, from)) {
        styled_text_add(styled, ROLE_TEXT,
                        styled_text_format(writer.strings, "%" PRIx64, place_address(target)));
    } else {
        styled_text_add_name(styled, ROLE_FUNCTION, image_function_name(image, target));
        if (target > entry)
            styled_text_add(styled, ROLE_DIM,
                            styled_text_format(writer.strings, "+0x%" PRIx64, target - entry));
    }
}

Place code_direct_target(Place place, Instruction instruction)
{
    bool is_direct = instruction.class == INSTRUCTION_CONDITIONAL || instruction.class == INSTRUCTION_JUMP ||
                     instruction.class == INSTRUCTION_CALL;
    return is_direct ? place + instruction.length + (uint64_t)(int64_t)instruction.displacement : NO_PLACE;
}

// The size of a memory operand, as in "dword ptr ", gives way before its address does.
static void add_operands(CodeWriter writer, StyledText *styled, const char *operands)
{
    const char *keyword = strstr(operands, " ptr ");
    if (!keyword) {
        styled_text_add(styled, ROLE_TEXT, styled_text_format(writer.strings, "%s", operands));
        return;
    }

    const char *size = keyword, *rest = keyword + strlen(" ptr ");
    while (size > operands && g_ascii_isalpha(size[-1]))
        size--;
    styled_text_add(styled, ROLE_TEXT,
                    styled_text_format(writer.strings, "%.*s", (int)(size - operands), operands));
    styled_text_add_detail(styled, ROLE_TEXT,
                           styled_text_format(writer.strings, "%.*s", (int)(rest - size), size));
    styled_text_add(styled, ROLE_TEXT, styled_text_format(writer.strings, "%s", rest));
}

void code_add_instruction(CodeWriter writer, StyledText *styled, Place place, Revision revision,
                          Instruction instruction, ExecutionMode mode)
{
    size_t size;
    const uint8_t *bytes = binary_revised_code(image_binary(writer.image, place_binary(place)), revision,
                                               place_address(place), &size);
    g_autofree char *text = instruction_text(bytes, instruction.length, place_address(place), mode);

    // Split off the operands. A direct branch may have a prefix, and its one operand is replaced by a name.
    Place target = code_direct_target(place, instruction);
    char *space = target != NO_PLACE ? strrchr(text, ' ') : strchr(text, ' ');
    if (space)
        *space = '\0';

    styled_text_add(styled, instruction.class == INSTRUCTION_PLAIN ? ROLE_TEXT : ROLE_BRANCH,
                    styled_text_format(writer.strings, space ? "%-5s " : "%s", text));
    if (target != NO_PLACE)
        code_add_target(writer, styled, place, target);
    else if (space)
        add_operands(writer, styled, space + 1);
}

const char *code_list_probes(CodeWriter writer, const Probe *probes, size_t count, size_t most)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, most); i++) {
        g_string_append(text, i > 0 ? ", " : "");
        if (probes[i].node->parent)
            g_string_append_printf(text, "%s:", symbol_display_name(probes[i].node->function->name));
        g_string_append_printf(text, "%u", probes[i].index);
        if (probes[i].discriminator)
            g_string_append_printf(text, ".%u", probes[i].discriminator);
    }

    if (count > most)
        g_string_append_printf(text, " +%zu", count - most);
    return g_string_chunk_insert(writer.strings, text->str);
}

char *code_expand_tabs(const char *text)
{
    GString *expanded = g_string_new(NULL);
    for (; *text; text++) {
        if (*text == '\t')
            g_string_append_printf(expanded, "%*s", TAB_WIDTH - (int)(expanded->len % TAB_WIDTH), "");
        else
            g_string_append_c(expanded, *text);
    }
    return g_string_free(expanded, false);
}

const char *code_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
