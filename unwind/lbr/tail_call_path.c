#include "unwind/lbr/tail_call_path.h"

#define MAX_SEARCHED 32 // functions
#define SEVERAL 2

typedef struct {
    Binary *binary;
    CodeMap *code;
    uint64_t goal;
    uint64_t path[MAX_SEARCHED]; // the entries of the functions that are being searched
    unsigned depth, searched;
} PathSearch;

static uint64_t destination(const CodeInstruction *insn)
{
    return insn->address + code_instruction_reach(insn);
}

static bool is_on_path(const PathSearch *search, uint64_t entry)
{
    for (unsigned i = 0; i < search->depth; i++)
        if (search->path[i] == entry)
            return true;
    return false;
}

// Counts the chains of tail calls from the function at `entry` to the goal, up to SEVERAL.
static unsigned search_from(PathSearch *search, uint64_t entry, TailCallPaths *paths)
{
    if (entry == search->goal)
        return 1;
    const Function *function = binary_function_at(search->binary, entry);
    if (!function || function->entry != entry || is_on_path(search, entry))
        return 0;
    if (search->searched++ >= MAX_SEARCHED)
        return SEVERAL;

    search->path[search->depth++] = entry;
    unsigned chains = 0;
    for (const CodeInstruction *insn = code_map_at(search->code, entry);
         insn && insn->address < function->end; insn = code_map_next(search->code, insn)) {
        if (!code_instruction_is_direct(insn) || destination(insn) - entry < function->end - entry)
            continue;
        if (code_instruction_is_call(insn)) {
            if (destination(insn) == search->goal)
                paths->call = (TailCallPath){.insn = insn, .is_only = !paths->call.insn};
        } else if (paths->jump.insn && destination(paths->jump.insn) == destination(insn)) {
            paths->jump.is_only = false;
        } else {
            unsigned more = search_from(search, destination(insn), &(TailCallPaths){0});
            if (more > 0)
                paths->jump = (TailCallPath){.insn = insn, .is_only = true};
            chains += more;
        }
    }

    search->depth--;
    return MIN(chains, SEVERAL);
}

TailCallPaths tail_call_paths_find(Scope *scope, Place from, Place to)
{
    TailCallPaths paths = {0};
    BinaryId id = place_binary(from);
    if (id != place_binary(to))
        return paths;

    PathSearch search = {
        .binary = image_binary(scope->image, id), .code = scope_code(scope, id), .goal = place_address(to)};
    if (search_from(&search, place_address(from), &paths) != 1)
        paths.jump.insn = NULL;
    return paths;
}
