#include "decode/dwarf/dwarf_unit.h"

#include "decode/dwarf/dwarf_names.h"
#include "decode/range_map.h"

#include <dwarf.h>

#define DEEPEST_NESTING 1024
#define GNU_DISCRIMINATOR 0x2136 // the attribute of inlined calls

// A subprogram or an inlined call.
typedef struct Scope {
    Dwarf_Die die;
    struct Scope *caller; // the scope that it was inlined into, or NULL
    SourceFrame function; // its names and declaration, read at first use
} Scope;

struct DwarfUnit {
    UnitAddresses addresses;
    GPtrArray *scopes; // Scope *
    RangePool *pool;
    RangeMap *innermost; // to Scope
    LineTable *lines;
    DwarfNames *names;
};

// Called for each subprogram and inlined call. What it gives becomes `enclosing` for the scopes inside.
typedef void *ScopeVisitor(Dwarf_Die *die, void *enclosing, void *context);

static bool may_contain_code(int tag)
{
    return tag != DW_TAG_enumeration_type && tag != DW_TAG_subroutine_type && tag != DW_TAG_array_type &&
           tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site && tag != DW_TAG_formal_parameter &&
           tag != DW_TAG_member && tag != DW_TAG_variable;
}

static void visit_scopes(Dwarf_Die *parent, void *enclosing, int depth, ScopeVisitor *visit, void *context)
{
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;

    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            visit_scopes(&die, visit(&die, enclosing, context), depth + 1, visit, context);
        else if (may_contain_code(tag))
            visit_scopes(&die, enclosing, depth + 1, visit, context);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void *index_scope(Dwarf_Die *die, void *enclosing, void *context)
{
    DwarfUnit *unit = context;
    bool is_inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine;
    if (is_inlined && !enclosing)
        return NULL;
    if (!is_inlined && !dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return NULL;

    Scope *scope = g_new(Scope, 1);
    *scope = (Scope){
        .die = *die, .caller = is_inlined ? enclosing : NULL, .function.copy = unit->scopes->len & INT32_MAX};
    g_ptr_array_add(unit->scopes, scope);

    bool has_code = false;
    for (DieRange range = {0}; die_ranges_next(die, unit->addresses, &range); has_code = true)
        unit->innermost = range_map_put(unit->pool, unit->innermost, range.start, range.end, scope);
    return has_code || is_inlined ? scope : NULL;
}

DwarfUnit *dwarf_unit_new(Dwarf_Die root, UnitTree tree)
{
    DwarfUnit *unit = g_new(DwarfUnit, 1);
    *unit = (DwarfUnit){
        .addresses = tree.addresses,
        .scopes = g_ptr_array_new_with_free_func(g_free),
        .pool = range_pool_new(),
        .lines = line_table_read(&root, tree.addresses.bounds),
        .names = dwarf_names_new(tree.die),
    };
    visit_scopes(&tree.die, NULL, 0, index_scope, unit);
    return unit;
}

void dwarf_unit_free(DwarfUnit *unit)
{
    if (!unit)
        return;
    dwarf_names_free(unit->names);
    line_table_free(unit->lines);
    range_pool_free(unit->pool);
    g_ptr_array_unref(unit->scopes);
    g_free(unit);
}

static uint32_t number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

// gcc may split a part off a function and then inline it back. That shows as a call of the function by
// itself, at the line and column of its declaration.
static bool is_rejoined(Scope *scope)
{
    Dwarf_Die *die = &scope->die;
    Dwarf_Attribute attribute;
    int line = 0, column = 0;
    return scope->caller && dwarf_decl_line(die, &line) == 0 && dwarf_decl_column(die, &column) == 0 &&
           number_of(dwarf_attr(die, DW_AT_call_line, &attribute)) == (uint32_t)line &&
           number_of(dwarf_attr(die, DW_AT_call_column, &attribute)) == (uint32_t)column &&
           g_strcmp0(dwarf_names_symbol(die), dwarf_names_symbol(&scope->caller->die)) == 0;
}

static SourceFrame function_of(DwarfUnit *unit, Scope *scope)
{
    SourceFrame *function = &scope->function;
    if (!function->symbol) {
        const char *symbol = dwarf_names_symbol(&scope->die);
        function->symbol = symbol ? symbol : "[unnamed]";
        function->name = dwarf_names_display(unit->names, &scope->die);
        function->is_rejoined = is_rejoined(scope);
        Dwarf_Attribute attribute;
        function->declaration_line =
            number_of(dwarf_attr_integrate(&scope->die, DW_AT_decl_line, &attribute));

        // After link-time optimisation the declaration lies in another unit, whose files have other numbers.
        if (dwarf_attr_integrate(&scope->die, DW_AT_decl_file, &attribute) && attribute.cu == scope->die.cu)
            function->declaration_file = line_table_file(unit->lines, number_of(&attribute));
    }
    return *function;
}

static void set_instruction_line(DwarfUnit *unit, uint64_t address, SourceFrame *frame)
{
    const LineRow *row = line_table_row(unit->lines, address);
    if (!row)
        return;
    frame->file = line_table_file(unit->lines, row->file);
    frame->line = row->line;
    frame->discriminator = row->discriminator;
}

static void set_call_line(DwarfUnit *unit, Dwarf_Die *call, SourceFrame *frame)
{
    Dwarf_Attribute attribute;
    frame->file = line_table_file(unit->lines, number_of(dwarf_attr(call, DW_AT_call_file, &attribute)));
    frame->line = number_of(dwarf_attr(call, DW_AT_call_line, &attribute));
    frame->discriminator = number_of(dwarf_attr(call, GNU_DISCRIMINATOR, &attribute));
}

void dwarf_unit_frames(DwarfUnit *unit, uint64_t address, GArray *frames)
{
    Scope *callee = NULL;
    for (Scope *scope = (Scope *)range_map_find(unit->innermost, address).value; scope;
         scope = scope->caller) {
        SourceFrame frame = function_of(unit, scope);
        if (callee)
            set_call_line(unit, &callee->die, &frame);
        else
            set_instruction_line(unit, address, &frame);
        g_array_prepend_val(frames, frame);
        callee = scope;
    }
}

typedef struct {
    UnitAddresses addresses;
    GArray *ranges; // DebugRange
} RangeListing;

static void *list_function(Dwarf_Die *die, void *enclosing G_GNUC_UNUSED, void *context)
{
    const RangeListing *listing = context;
    if (dwarf_tag(die) != DW_TAG_subprogram)
        return NULL;
    for (DieRange range = {0}; die_ranges_next(die, listing->addresses, &range);) {
        DebugRange found = {.start = range.start, .end = range.end, .symbol = dwarf_names_symbol(die)};
        if (found.symbol)
            g_array_append_val(listing->ranges, found);
    }
    return NULL;
}

void dwarf_unit_list_functions(UnitTree tree, GArray *ranges)
{
    visit_scopes(&tree.die, NULL, 0, list_function,
                 &(RangeListing){.addresses = tree.addresses, .ranges = ranges});
}
