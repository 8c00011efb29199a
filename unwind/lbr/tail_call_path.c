#include "unwind/lbr/tail_call_path.h"

#define MOST_SEARCHED 32 // functions
#define SEVERAL 2

typedef struct {
    Binary *binary;
    CodeMap *code;
    uint64_t goal;
    uint64_t path[MOST_SEARCHED]; // the entries of the functions that are being searched
    unsigned depth, searched;
} Search;

static uint64_t destination(const Op *op)
{
    return op->address + op_reach(op);
}

static bool is_on_path(const Search *search, uint64_t entry)
{
    for (unsigned i = 0; i < search->depth; i++)
        if (search->path[i] == entry)
            return true;
    return false;
}

// Counts the chains of tail calls from the function at `entry` to the goal, up to SEVERAL.
static unsigned search_from(Search *search, uint64_t entry, Ways *ways)
{
    if (entry == search->goal)
        return 1;
    const Function *function = binary_function_at(search->binary, entry);
    if (!function || function->entry != entry || is_on_path(search, entry))
        return 0;
    if (search->searched++ >= MOST_SEARCHED)
        return SEVERAL;
    search->path[search->depth++] = entry;
    unsigned chains = 0;
    for (const Op *op = code_map_at(search->code, entry); op && op->address < function->end;
         op = code_map_next(search->code, op)) {
        if (!op_is_direct(op) || destination(op) - entry < function->end - entry)
            continue;
        if (op_is_call(op)) {
            ways->call = destination(op) == search->goal ? (Way){op, !ways->call.op} : ways->call;
        } else if (ways->jump.op && destination(ways->jump.op) == destination(op)) {
            ways->jump.is_only = false;
        } else {
            unsigned more = search_from(search, destination(op), &(Ways){0});
            ways->jump = more ? (Way){op, true} : ways->jump;
            chains += more;
        }
    }
    search->depth--;
    return MIN(chains, SEVERAL);
}

Ways ways_find(Scope *scope, Place from, Place to)
{
    Ways ways = {0};
    BinaryId id = place_binary(from);
    if (id != place_binary(to))
        return ways;
    Search search = {image_binary(scope->image, id), scope_code(scope, id), .goal = place_address(to)};
    if (search_from(&search, place_address(from), &ways) != 1)
        ways.jump.op = NULL;
    return ways;
}
