#include "decode/binary/overloaded_names.h"

#include "decode/binary/binary_state.h"
#include "decode/elf/symbol_name.h"

// Clones, and the variants of a constructor, share a name too, but have the same signature.
static GHashTable *find_overloaded_names(Binary *binary)
{
    GHashTable *overloaded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) first_symbols = g_hash_table_new(NULL, NULL); // by name

    size_t count;
    const Function *functions = binary_functions(binary, &count);
    for (const Function *function = functions; function < functions + count; function++) {
        if (!symbol_has_signature(function->symbol))
            continue;

        char *name = (char *)binary_function_name(binary, function);
        const char *first = g_hash_table_lookup(first_symbols, name);
        if (!first)
            g_hash_table_insert(first_symbols, name, (char *)function->symbol);
        else if (!g_hash_table_contains(overloaded, name) &&
                 symbol_signature(first) != symbol_signature(function->symbol))
            g_hash_table_add(overloaded, name);
    }
    return overloaded;
}

bool binary_overloads_name(Binary *binary, const char *name)
{
    if (g_once_init_enter(&binary->has_overloaded_names)) {
        binary->overloaded_names = find_overloaded_names(binary);
        g_once_init_leave(&binary->has_overloaded_names, 1);
    }
    return g_hash_table_contains(binary->overloaded_names, name);
}
