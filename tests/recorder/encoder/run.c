#include "tests/recorder/encoder/run.h"

#include "tests/recorder/encoder/options.h"

#include <err.h>
#include <string.h>

#define PROGRAM_BASE UINT64_C(0x555555554000)
#define LIBRARY_BASE UINT64_C(0x7f0000000000)
#define LIBRARY_SPACING UINT64_C(0x10000000)
#define COPY_STEP 0x3000 // so little that an address of one copy is other code in the next

static Mapping *mappings;
static Instruction *instructions;
static const LogInstruction *logged_instructions;
static size_t instruction_count;

static const void *map_file(const char *name, size_t *size)
{
    g_autofree char *path = g_build_filename(options.run_folder, name, NULL);
    GError *error = NULL;
    GMappedFile *file = g_mapped_file_new(path, false, &error);
    if (!file)
        errx(1, "%s", error->message);
    *size = g_mapped_file_get_length(file);
    return g_mapped_file_get_contents(file);
}

static Mapping place(const LogMapping *logged)
{
    Mapping mapping = {.module = module_get(logged->path, logged->is_program)};
    if (mapping.module->is_relocatable) {
        mapping.bias = logged->is_program ? PROGRAM_BASE : LIBRARY_BASE + logged->place * LIBRARY_SPACING;
        mapping.copy_step = COPY_STEP;
    }
    return mapping;
}

static Instruction locate(const LogInstruction *logged, const LogMapping *origin)
{
    const Mapping *mapping = &mappings[logged->mapping];
    const Elf64_Phdr *code = &mapping->module->code;
    uint64_t file_offset = logged->address - origin->address + origin->file_offset;
    uint64_t link_address = file_offset - code->p_offset + code->p_vaddr;
    const Function *function = module_function_at(mapping->module, link_address);
    return (Instruction){.address = link_address + mapping->bias,
                         .function = function,
                         .copy_step = (uint16_t)mapping->copy_step,
                         .index = logged->index,
                         .length = logged->length,
                         .class = logged->class,
                         .starts_function = function->start == link_address};
}

void run_load(void)
{
    size_t size;
    const LogMapping *origins = map_file("mappings", &size);
    mappings = g_new0(Mapping, size / sizeof *origins);
    for (size_t id = 1; id < size / sizeof *origins; id++)
        mappings[id] = place(&origins[id]);

    const LogInstruction *logged = map_file("instructions", &size);
    logged_instructions = logged;
    instruction_count = size / sizeof *logged;
    instructions = g_new0(Instruction, instruction_count);
    for (size_t id = 1; id < instruction_count; id++) {
        if (logged[id].mapping)
            instructions[id] = locate(&logged[id], &origins[logged[id].mapping]);
        else if (logged[id].address)
            errx(1, "the code at %lx is in no file", logged[id].address);
    }
}

const Mapping *run_mapping(uint64_t id)
{
    return &mappings[id];
}

const Instruction *run_instruction_at(uint64_t logged_address)
{
    for (size_t id = 1; id < instruction_count; id++)
        if (logged_instructions[id].address == logged_address)
            return &instructions[id];
    return NULL;
}

Cursor run_thread(uint64_t tid)
{
    g_autofree char *name = tid ? g_strdup_printf("thread-%lu", tid) : g_strdup("first-thread");
    size_t size;
    const LogHeader *header = map_file(name, &size);
    const uint32_t *words = (const uint32_t *)(header + 1);
    Cursor cursor = {.next = words, .end = words + header->words, .unfinished = header->pending};
    cursor_advance(&cursor);
    return cursor;
}

static Step code_step(uint32_t word)
{
    const Instruction *last = &instructions[word & WORD_ID];
    uint32_t count = last->index + (word & WORD_UNFINISHED ? 0U : 1U);
    return (Step){
        .kind = STEP_CODE, .count = count, .is_cut = word & WORD_UNFINISHED, .first = last - last->index};
}

void cursor_advance(Cursor *cursor)
{
    if (cursor->next == cursor->end) {
        cursor->step =
            cursor->unfinished ? code_step(cursor->unfinished | WORD_UNFINISHED) : (Step){.kind = STEP_END};
        cursor->unfinished = 0;
        return;
    }
    uint32_t word = *cursor->next++;
    if (word & WORD_EVENT) {
        cursor->step = (Step){.kind = STEP_EVENT, .event = cursor->next};
        cursor->next += sizeof(LogEvent) / sizeof word;
        return;
    }
    cursor->step = code_step(word);
    if (word & WORD_SLOT) {
        memcpy(&cursor->step.slot, cursor->next, sizeof cursor->step.slot);
        cursor->next += sizeof cursor->step.slot / sizeof word;
    }
}

LogEvent step_event(const Step *step)
{
    LogEvent event;
    memcpy(&event, step->event, sizeof event);
    return event;
}
