#include "decode/elf/symbol_list.h"

#include "decode/range_map.h"
#include "decode/regular_file.h"
#include "decode/sorted.h"

#include <string.h>

#define LAST_SYMBOL_SIZE 4096 // a guess: kallsyms gives no sizes, and nothing follows the last symbol

// Gives false for a line that has no symbol. It may write NULs into the line.
typedef bool LineParser(char *line, Symbol *symbol);

// The list takes over the text.
static SymbolList *parse_list(char *text, LineParser *parse)
{
    SymbolList *list = g_new(SymbolList, 1);
    *list = (SymbolList){.symbols = g_array_new(false, false, sizeof(Symbol)), .text = text};
    for (char *line; (line = strsep(&text, "\n"));) {
        Symbol symbol = {0};
        if (parse(g_strchomp(line), &symbol) && symbol.address && *symbol.name)
            g_array_append_val(list->symbols, symbol);
    }
    return list;
}

static SymbolList *read_list(const char *path, LineParser *parse, GError **error)
{
    size_t size;
    char *text = regular_file_read(path, &size, error);
    if (!text)
        return NULL;

    g_autoptr(SymbolList) list = parse_list(text, parse);
    if (list->symbols->len)
        return g_steal_pointer(&list);
    error_fail(error, "%s: contains no symbol with an address", path);
    return NULL;
}

void symbol_list_free(SymbolList *list)
{
    if (!list)
        return;
    g_array_unref(list->symbols);
    g_free(list->text);
    g_free(list);
}

// Steps over a hex number and the blanks after it.
static bool parse_hex(char **text, uint64_t *value)
{
    char *end;
    *value = g_ascii_strtoull(*text, &end, 16);
    size_t blanks = end == *text ? 0 : strspn(end, " \t");
    *text = end + blanks;
    return blanks;
}

// Reads "ADDRESS TYPE NAME [MODULE]".
static bool parse_kallsyms(char *line, Symbol *symbol)
{
    if (!parse_hex(&line, &symbol->address) || !line[0] || line[1] != ' ')
        return false;

    char type = line[0], *rest = line + 2;
    symbol->name = strsep(&rest, " \t");
    symbol->unit = rest ? UNIT_MODULE : UNIT_KERNEL;
    symbol->is_function = strchr("tTwW", type);
    if (type == 'W')
        symbol->binding = BINDING_WEAK;
    else
        symbol->binding = g_ascii_isupper(type) ? BINDING_GLOBAL : BINDING_LOCAL;
    return true;
}

SymbolList *symbol_list_read_kallsyms(const char *path, GError **error)
{
    SymbolList *list = read_list(path, parse_kallsyms, error);
    if (!list)
        return NULL;

    sorted_order(list->symbols);

    // A symbol ends where the next address begins.
    Symbol *symbols = (Symbol *)list->symbols->data;
    for (guint count = list->symbols->len, i = count; i-- > 0;) {
        uint64_t distance = i + 1 < count ? symbols[i + 1].address - symbols[i].address : LAST_SYMBOL_SIZE;
        symbols[i].size = distance ? distance : symbols[i + 1].size;
    }
    return list;
}

// Reads "ADDRESS SIZE NAME", where the name may contain blanks.
static bool parse_perf_map(char *line, Symbol *symbol)
{
    if (!parse_hex(&line, &symbol->address) || !parse_hex(&line, &symbol->size))
        return false;
    symbol->name = line;
    symbol->is_function = true;
    return true;
}

void symbol_list_keep_latest(GArray *symbols)
{
    g_autoptr(GArray) lines = g_array_copy(symbols);
    RangePool *pool = range_pool_new();
    RangeMap *latest = NULL;
    for (guint i = 0; i < lines->len; i++) {
        const Symbol *line = &g_array_index(lines, Symbol, i);
        latest = range_map_put(pool, latest, line->address, line->address + line->size, line);
    }

    g_array_set_size(symbols, 0);
    for (MappedRange range = {0}; range.end != UINT64_MAX;) {
        range = range_map_find(latest, range.end);
        if (!range.value)
            continue;
        Symbol symbol = *(const Symbol *)range.value;
        symbol.address = range.start;
        symbol.size = range.end - range.start;
        g_array_append_val(symbols, symbol);
    }
    range_pool_free(pool);
}

SymbolList *symbol_list_read_perf_map(const char *path, GError **error)
{
    SymbolList *list = read_list(path, parse_perf_map, error);
    if (list)
        symbol_list_keep_latest(list->symbols);
    return list;
}

SymbolList *symbol_list_parse_perf_map(const char *text)
{
    SymbolList *list = parse_list(g_strdup(text), parse_perf_map);
    symbol_list_keep_latest(list->symbols);
    return list;
}

uint64_t symbol_list_address(const GArray *symbols, const char *name)
{
    for (guint i = 0; i < symbols->len; i++)
        if (strcmp(g_array_index(symbols, Symbol, i).name, name) == 0)
            return g_array_index(symbols, Symbol, i).address;
    return 0;
}
