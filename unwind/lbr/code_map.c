#include "unwind/lbr/code_map.h"

#include <stdatomic.h>
#include <string.h>

// The code from one known instruction start to the next.
typedef struct {
    uint64_t start, end;
    _Atomic(GArray *) insns; // CodeInstruction; NULL until first use
} Stretch;

ASSERT_SORTED_BY(Stretch, start);

struct CodeMap {
    Binary *binary;
    Sweep sweep;
    ExecutionMode mode;
    Stretch *stretches; // by address; they never overlap
    size_t count;
};

// Appends the addresses of the section's symbols, in order.
static void add_symbol_starts(const CodeMap *map, const Section *section, uint32_t index, GArray *starts)
{
    size_t count;
    const Symbol *symbols = binary_symbols(map->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].section == index && symbols[i].address - section->address < section->size)
            g_array_append_val(starts, symbols[i].address);
}

typedef struct {
    const Function *functions;
    uint64_t address;
} FunctionSearch;

static bool starts_before(const void *data, size_t index)
{
    const FunctionSearch *search = data;
    return search->functions[index].start < search->address;
}

// The addresses in a section at which an instruction is known to start, in order.
static GArray *known_starts(const CodeMap *map, const Section *section, uint32_t index)
{
    GArray *starts = g_array_new(false, false, sizeof(uint64_t));
    if (map->sweep == SWEEP_SYMBOLS) {
        add_symbol_starts(map, section, index, starts);

        // The symbols that stripping leaves would miss the code before the first of them, or all of it.
        bool is_covered = starts->len > 0 && g_array_index(starts, uint64_t, 0) == section->address;
        if (is_covered || strstr(section->name, "plt"))
            return starts;
    }

    g_array_append_val(starts, section->address);
    size_t count;
    const Function *functions = binary_functions(map->binary, &count);
    // Generated code has a section for each function, so going over all functions would take quadratic time.
    FunctionSearch search = {.functions = functions, .address = section->address};
    for (size_t i = sorted_lower_bound(count, starts_before, &search);
         i < count && functions[i].start - section->address < section->size; i++)
        g_array_append_val(starts, functions[i].start);
    sorted_order(starts);
    return starts;
}

static void add_stretches(const CodeMap *map, const Section *section, uint32_t index, GArray *stretches)
{
    g_autoptr(GArray) starts = known_starts(map, section, index);
    uint64_t end = section->address + section->size;
    g_array_append_val(starts, end);
    for (size_t i = 1; i < starts->len; i++) {
        Stretch stretch = {.start = g_array_index(starts, uint64_t, i - 1),
                           .end = g_array_index(starts, uint64_t, i)};
        if (stretch.start < stretch.end)
            g_array_append_val(stretches, stretch);
    }
}

CodeMap *code_map_new(Binary *binary, Sweep sweep)
{
    CodeMap *map = g_new(CodeMap, 1);
    *map = (CodeMap){.binary = binary, .sweep = sweep, .mode = binary_mode(binary)};

    GArray *stretches = g_array_new(false, false, sizeof(Stretch));
    size_t count;
    const Section *sections = binary_sections(binary, &count);
    for (uint32_t i = 0; i < count; i++)
        if (sections[i].is_executable && (sweep != SWEEP_SYMBOLS || strcmp(sections[i].name, ".plt") != 0))
            add_stretches(map, &sections[i], i, stretches);
    sorted_order(stretches);
    map->count = stretches->len;
    map->stretches = (Stretch *)g_array_free(stretches, false);

    // Only a damaged file has sections that overlap.
    for (size_t i = 1; i < map->count; i++)
        map->stretches[i - 1].end = MIN(map->stretches[i - 1].end, map->stretches[i].start);
    return map;
}

void code_map_free(CodeMap *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < map->count; i++)
        if (map->stretches[i].insns)
            g_array_unref(map->stretches[i].insns);
    g_free(map->stretches);
    g_free(map);
}

static void add_insn(const CodeMap *map, GArray *insns, uint64_t address, Instruction instruction)
{
    CodeInstruction insn = {
        .address = address,
        .displacement = instruction.displacement,
        .length = instruction.length & 0xfU,
        .class = instruction.class & 0xfU,
        .is_first = insns->len == 0,
    };
    insn.is_barrier = code_instruction_is_call(&insn) || insn.class == INSTRUCTION_RETURN ||
                      insn.class == INSTRUCTION_FAR_RETURN || insn.class == INSTRUCTION_JUMP ||
                      (insn.class == INSTRUCTION_INDIRECT_JUMP && map->sweep == SWEEP_FUNCTIONS);
    g_array_append_val(insns, insn);
}

static void measure_straights(GArray *insns)
{
    for (size_t i = insns->len; i-- > 0;) {
        CodeInstruction *insn = &g_array_index(insns, CodeInstruction, i);
        insn->is_last = i + 1 == insns->len;
        if (!insn->is_last && !insn->is_barrier)
            insn->straight = (uint16_t)MIN(insn[1].straight + 1, UINT16_MAX);
    }
}

static GArray *sweep_stretch(const CodeMap *map, const Stretch *stretch)
{
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    GArray *insns = g_array_new(false, false, sizeof(CodeInstruction));
    size_t size = 0;
    const uint8_t *bytes = binary_code(map->binary, stretch->start, &size);
    size_t end = bytes ? MIN(size, stretch->end - stretch->start) : 0;

    for (size_t at = 0; at < end;) {
        Instruction instruction;
        if (!instruction_read(reader, bytes + at, size - at, map->mode, &instruction, 1)) {
            at++;
            continue;
        }
        if (map->sweep == SWEEP_SYMBOLS && bytes[at] == X86_LOCK_PREFIX)
            instruction = (Instruction){.length = 1, .class = INSTRUCTION_PLAIN};
        add_insn(map, insns, stretch->start + at, instruction);
        at += instruction.length;
    }

    measure_straights(insns);
    return insns;
}

// Two threads may sweep one stretch at once; the first to finish wins.
static const GArray *stretch_insns(const CodeMap *map, Stretch *stretch)
{
    GArray *insns = atomic_load(&stretch->insns);
    if (insns)
        return insns;

    GArray *swept = sweep_stretch(map, stretch);
    if (atomic_compare_exchange_strong(&stretch->insns, &insns, swept))
        return swept;
    g_array_unref(swept);
    return insns;
}

typedef struct {
    const Stretch *stretches;
    uint64_t address;
} StretchQuery;

static bool ends_by_address(const void *data, size_t index)
{
    const StretchQuery *query = data;
    return query->stretches[index].end <= query->address;
}

// The index of the first stretch that ends above `address`.
static size_t find_stretch(const CodeMap *map, uint64_t address)
{
    return sorted_lower_bound(map->count, ends_by_address,
                              &(StretchQuery){.stretches = map->stretches, .address = address});
}

static size_t count_insns_below(const GArray *insns, uint64_t address)
{
    if (address == 0)
        return 0;
    const CodeInstruction *below = sorted_floor(insns, address - 1);
    return below ? (size_t)(below - (const CodeInstruction *)insns->data) + 1 : 0;
}

bool code_map_covers(const CodeMap *map, uint64_t address)
{
    size_t index = find_stretch(map, address);
    return index < map->count && map->stretches[index].start <= address;
}

const CodeInstruction *code_map_from(CodeMap *map, uint64_t address)
{
    for (size_t i = find_stretch(map, address); i < map->count; i++) {
        const GArray *insns = stretch_insns(map, &map->stretches[i]);
        size_t below = count_insns_below(insns, address);
        if (below < insns->len)
            return &g_array_index(insns, CodeInstruction, below);
    }
    return NULL;
}

const CodeInstruction *code_map_at(CodeMap *map, uint64_t address)
{
    if (!code_map_covers(map, address))
        return NULL;
    const CodeInstruction *insn = code_map_from(map, address);
    return insn && insn->address == address ? insn : NULL;
}

const CodeInstruction *code_map_before(CodeMap *map, uint64_t address)
{
    for (size_t i = MIN(find_stretch(map, address - 1) + 1, map->count); i-- > 0;) {
        const GArray *insns = stretch_insns(map, &map->stretches[i]);
        size_t below = count_insns_below(insns, address);
        if (below)
            return &g_array_index(insns, CodeInstruction, below - 1);
    }
    return NULL;
}

RangeFault code_map_measure(CodeMap *map, const CodeInstruction *first, const CodeInstruction *last,
                            uint32_t *count)
{
    if (last->address < first->address)
        return RANGE_BACKWARDS;

    uint32_t passed = 0;
    while (first[first->straight].address < last->address) {
        const CodeInstruction *end = first + first->straight;
        if (end->is_barrier)
            return RANGE_CROSSES;
        passed += first->straight + 1U;
        first = code_map_next(map, end);
    }
    *count = passed + (uint32_t)(last - first) + 1;
    return RANGE_VALID;
}
