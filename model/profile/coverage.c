#include "model/profile/coverage.h"

#include "decode/hash.h"
#include "model/profile/gcc_names.h"

#include <string.h>

// One copy of a function: a function in the binary, or an inlined call within one.
typedef struct FunctionCopy {
    // These tell the copies apart.
    const struct FunctionCopy *caller; // what it is inlined into, or NULL
    uint64_t id; // SourceFrame.copy of the inlined call, or else the entry of the function

    const char *name;  // for the report
    SourceFrame first; // of its first instruction
    uint64_t calls;
} FunctionCopy;

typedef struct {
    const FunctionCopy *copy;
    const char *file; // interned
    uint32_t line;
    uint64_t count;
} LineCopy;

typedef struct {
    const FlatCounts *flat;
    GHashTable *copies; // set of FunctionCopy
    GHashTable *lines;  // set of LineCopy
    GHashTable *by_spelling,
        *by_path;     // a path as the debug info spells it, or in its plain form -> CoveredFile *
    GPtrArray *files; // CoveredFile *
} CoverageBuilder;

static guint copy_hash(const void *data)
{
    const FunctionCopy *copy = data;
    return hash_three((uintptr_t)copy->caller, copy->id, 0);
}

static gboolean copy_equal(const void *one, const void *other)
{
    const FunctionCopy *a = one, *b = other;
    return a->caller == b->caller && a->id == b->id;
}

static guint line_hash(const void *data)
{
    const LineCopy *line = data;
    return hash_three((uintptr_t)line->copy, (uintptr_t)line->file, line->line);
}

static gboolean line_equal(const void *one, const void *other)
{
    const LineCopy *a = one, *b = other;
    return a->copy == b->copy && a->file == b->file && a->line == b->line;
}

static void file_free(void *data)
{
    CoveredFile *file = data;
    g_free(file->path);
    g_array_unref(file->lines);
    g_array_unref(file->functions);
    g_array_unref(file->branches);
    g_free(file);
}

// Compilation units can spell one header in several ways, as in "src/../include/a.h".
static CoveredFile *find_file(CoverageBuilder *builder, const char *spelling)
{
    CoveredFile *file = g_hash_table_lookup(builder->by_spelling, spelling);
    if (file)
        return file;

    g_autofree char *path =
        g_path_is_absolute(spelling) ? g_canonicalize_filename(spelling, NULL) : g_strdup(spelling);
    file = g_hash_table_lookup(builder->by_path, path);
    if (!file) {
        file = g_new(CoveredFile, 1);
        *file = (CoveredFile){
            .path = g_steal_pointer(&path),
            .lines = g_array_new(false, false, sizeof(CoveredLine)),
            .functions = g_array_new(false, false, sizeof(CoveredFunction)),
            .branches = g_array_new(false, false, sizeof(CoveredBranch)),
        };
        g_ptr_array_add(builder->files, file);
        g_hash_table_insert(builder->by_path, file->path, file);
    }

    g_hash_table_insert(builder->by_spelling, (void *)spelling, file);
    return file;
}

static bool has_line(const SourceFrame *frame)
{
    return frame->file && frame->line > 0;
}

// Lists the line, and raises its count in this copy to `count`.
static void raise_line(CoverageBuilder *builder, const FunctionCopy *copy, const char *file, uint32_t number,
                       uint64_t count)
{
    LineCopy wanted = {.copy = copy, .file = file, .line = number};
    LineCopy *line = g_hash_table_lookup(builder->lines, &wanted);
    if (!line) {
        line = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(builder->lines, line);
    }
    line->count = MAX(line->count, count);
}

// `symbol` is the ELF symbol of a copy that is not inlined, or NULL.
static FunctionCopy *find_copy(CoverageBuilder *builder, const FunctionCopy *caller, uint64_t id,
                               const SourceFrame *frame, const char *symbol)
{
    FunctionCopy wanted = {.caller = caller, .id = id};
    FunctionCopy *copy = g_hash_table_lookup(builder->copies, &wanted);
    if (!copy) {
        wanted.name = gcc_names_covered_function(frame, symbol);
        copy = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(builder->copies, copy);
    }

    if (!has_line(&copy->first))
        copy->first = *frame;
    return copy;
}

// The copy that is the function in the binary which contains the instruction.
static FunctionCopy *find_outer_copy(CoverageBuilder *builder, uint64_t address, const SourceFrame *frame)
{
    const Target *target = builder->flat->target;
    uint64_t entry = target_entry(target, address);
    const char *symbol = target_symbol(target, address);
    FunctionCopy *copy = find_copy(builder, NULL, entry, frame, symbol);

    // A function's cold part may lie before its entry.
    if (address == entry && has_line(frame))
        copy->first = *frame;
    if (address == entry && !gcc_names_is_part(symbol))
        copy->calls = flat_counts_calls(builder->flat, entry);
    return copy;
}

static void add_instruction(CoverageBuilder *builder, const CodeInstruction *insn)
{
    SourceStack stack = debug_info_stack(builder->flat->target->binary, insn->address);
    if (stack.count == 0)
        return;

    uint64_t runs = flat_counts_runs(builder->flat, insn->address);
    FunctionCopy *copy = find_outer_copy(builder, insn->address, &stack.frames[0]);
    for (size_t i = 1; i < stack.count; i++) {
        if (stack.frames[i].is_rejoined)
            continue;

        // An inlined call has no instruction of its own. The first one of the callee that ran stands for it.
        const SourceFrame *call = &stack.frames[i - 1];
        FunctionCopy *callee = find_copy(builder, copy, stack.frames[i].copy, &stack.frames[i], NULL);
        if (callee->calls == 0)
            callee->calls = runs;
        if (has_line(call))
            raise_line(builder, copy, call->file, call->line, callee->calls);
        copy = callee;
    }

    const SourceFrame *frame = &stack.frames[stack.count - 1];
    if (!has_line(frame))
        return;
    raise_line(builder, copy, frame->file, frame->line, runs);

    if (insn->class == INSTRUCTION_CONDITIONAL) {
        CoveredBranch branch = {.line = frame->line,
                                .runs = runs,
                                .taken = MIN(runs, flat_counts_taken(builder->flat, insn->address))};
        g_array_append_val(find_file(builder, frame->file)->branches, branch);
    }
}

static void add_all_instructions(CoverageBuilder *builder)
{
    const Target *target = builder->flat->target;
    size_t count;
    const DebugRange *ranges = debug_info_ranges(target->binary, &count);

    // Several units can describe the same code, which must count once.
    uint64_t done = 0;
    for (const DebugRange *range = ranges; range < ranges + count; range++) {
        for (const CodeInstruction *insn = code_map_from(target->code, MAX(range->start, done));
             insn && insn->address < range->end; insn = code_map_next(target->code, insn))
            add_instruction(builder, insn);
        done = MAX(done, range->end);
    }
}

// As in gcov, the line that declares a function counts its calls.
static void add_function(CoverageBuilder *builder, const FunctionCopy *copy)
{
    const SourceFrame *first = &copy->first;
    if (!has_line(first))
        return;

    // Where the declaration's file is unknown, it is taken to be that of the first instruction.
    const char *file = first->file;
    CoveredFunction function = {.line = first->line, .name = copy->name, .calls = copy->calls};
    if (first->declaration_line > 0 && (first->declaration_file || first->declaration_line <= first->line)) {
        file = first->declaration_file ? first->declaration_file : first->file;
        function.line = first->declaration_line;
    }

    g_array_append_val(find_file(builder, file)->functions, function);
    raise_line(builder, copy, file, function.line, copy->calls);
}

static int compare_lines(const void *a, const void *b)
{
    return sorted_compare(((const CoveredLine *)a)->line, ((const CoveredLine *)b)->line);
}

static int compare_branches(const void *a, const void *b)
{
    return sorted_compare(((const CoveredBranch *)a)->line, ((const CoveredBranch *)b)->line);
}

static int compare_functions(const void *one, const void *other)
{
    const CoveredFunction *a = one, *b = other;
    if (a->line != b->line)
        return sorted_compare(a->line, b->line);
    return strcmp(a->name, b->name);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp((*(CoveredFile *const *)a)->path, (*(CoveredFile *const *)b)->path);
}

static void sum_lines(GArray *lines)
{
    g_array_sort(lines, compare_lines);
    CoveredLine *items = (CoveredLine *)lines->data;
    guint kept = 0;
    for (guint i = 0; i < lines->len; i++) {
        if (kept > 0 && items[kept - 1].line == items[i].line)
            items[kept - 1].count += items[i].count;
        else
            items[kept++] = items[i];
    }
    g_array_set_size(lines, kept);
}

// Reports know a function by its name, so each name is listed once, at its first line.
static void sum_functions(GArray *functions)
{
    g_array_sort(functions, compare_functions);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL); // to CoveredFunction *
    CoveredFunction *items = (CoveredFunction *)functions->data;
    guint kept = 0;
    for (guint i = 0; i < functions->len; i++) {
        CoveredFunction *known = g_hash_table_lookup(by_name, items[i].name);
        if (known) {
            known->calls += items[i].calls;
            continue;
        }

        items[kept] = items[i];
        g_hash_table_insert(by_name, (void *)items[kept].name, &items[kept]);
        kept++;
    }
    g_array_set_size(functions, kept);
}

// Moves the copies of functions and lines into their files, and adds them up there.
static void sum_copies(CoverageBuilder *builder)
{
    GHashTableIter iterator;
    void *item;
    g_hash_table_iter_init(&iterator, builder->copies);
    while (g_hash_table_iter_next(&iterator, &item, NULL))
        add_function(builder, item);

    g_hash_table_iter_init(&iterator, builder->lines);
    while (g_hash_table_iter_next(&iterator, &item, NULL)) {
        const LineCopy *copy = item;
        CoveredLine line = {.line = copy->line, .count = copy->count};
        g_array_append_val(find_file(builder, copy->file)->lines, line);
    }

    for (guint i = 0; i < builder->files->len; i++) {
        CoveredFile *file = builder->files->pdata[i];
        sum_lines(file->lines);
        sum_functions(file->functions);
        g_array_sort(file->branches, compare_branches);
    }
}

GPtrArray *coverage_collect(const FlatCounts *flat)
{
    g_autoptr(GHashTable) copies = g_hash_table_new_full(copy_hash, copy_equal, g_free, NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(line_hash, line_equal, g_free, NULL);
    g_autoptr(GHashTable) by_spelling = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    CoverageBuilder builder = {
        .flat = flat,
        .copies = copies,
        .lines = lines,
        .by_spelling = by_spelling,
        .by_path = by_path,
        .files = g_ptr_array_new_with_free_func(file_free),
    };

    add_all_instructions(&builder);
    sum_copies(&builder);
    g_ptr_array_sort(builder.files, compare_files);
    return builder.files;
}
