#include "decode/dwarf/dwarf_names.h"

#include "decode/elf/symbol_name.h"
#include "decode/intern.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

#define DEEPEST_OWNER 64

struct DwarfNames {
    Dwarf_Die tree;
    GHashTable
        *owners; // from a DIE's address to the Dwarf_Die of the scope that declares it; made at first use
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    return name ? name : text_of(die, DW_AT_MIPS_linkage_name);
}

const char *dwarf_names_symbol(Dwarf_Die *function)
{
    const char *name = linkage_name(function);
    return name ? name : text_of(function, DW_AT_name);
}

DwarfNames *dwarf_names_new(Dwarf_Die tree)
{
    return g_memdup2(&(DwarfNames){.tree = tree}, sizeof(DwarfNames));
}

void dwarf_names_free(DwarfNames *names)
{
    g_clear_pointer(&names->owners, g_hash_table_unref);
    g_free(names);
}

static bool is_cplusplus(Dwarf_Die *tree)
{
    int language = dwarf_srclang(tree);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static bool may_own(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

// Records the owner of each declaration below `parent`. `owner` is the innermost named scope so far, or NULL.
static void index_owners(GHashTable *owners, Dwarf_Die *parent, Dwarf_Die *owner, int depth)
{
    Dwarf_Die die;
    if (depth == DEEPEST_OWNER || dwarf_child(parent, &die) != 0)
        return;

    do {
        int tag = dwarf_tag(&die);
        if (owner && may_own(tag) && !dwarf_hasattr(&die, DW_AT_linkage_name))
            g_hash_table_insert(owners, die.addr, g_memdup2(owner, sizeof *owner));
        if (may_own(tag) || tag == DW_TAG_lexical_block)
            index_owners(owners, &die, may_own(tag) ? &die : owner, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Die *owner_of(DwarfNames *names, Dwarf_Die die)
{
    if (!names->owners) {
        names->owners = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        if (is_cplusplus(&names->tree))
            index_owners(names->owners, &names->tree, NULL, 0);
    }

    // A definition or an inlined copy refers to the declaration, which alone lies inside its owner.
    for (int i = 0; i < DEEPEST_OWNER; i++) {
        Dwarf_Attribute link;
        bool has_link =
            dwarf_attr(&die, DW_AT_abstract_origin, &link) || dwarf_attr(&die, DW_AT_specification, &link);
        if (!has_link || !dwarf_formref_die(&link, &die))
            break;
    }
    return g_hash_table_lookup(names->owners, die.addr);
}

static const char *own_name(Dwarf_Die *die, const char *member)
{
    const char *name = text_of(die, DW_AT_name);
    if (name)
        return name;
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    if (dwarf_tag(die) == DW_TAG_subprogram || !member)
        return "[unnamed]";
    return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

// The DIE's name after those of its owners. `member` is the name of the DIE inside it that asks, or NULL.
static const char *qualified_name(DwarfNames *names, Dwarf_Die *die, const char *member, int depth)
{
    bool is_function = dwarf_tag(die) == DW_TAG_subprogram || !member;
    if (is_function && linkage_name(die))
        return symbol_display_name(linkage_name(die));

    const char *name = own_name(die, member);
    Dwarf_Die *owner = depth < DEEPEST_OWNER ? owner_of(names, *die) : NULL;
    bool is_extern_c = owner && is_function && dwarf_tag(owner) == DW_TAG_namespace &&
                       dwarf_hasattr_integrate(die, DW_AT_external);
    if (!owner || is_extern_c)
        return symbol_display_name(name);

    g_autofree char *whole = g_strconcat(qualified_name(names, owner, name, depth + 1), "::", name, NULL);
    return intern(whole);
}

const char *dwarf_names_display(DwarfNames *names, Dwarf_Die *function)
{
    return qualified_name(names, function, NULL, 0);
}
