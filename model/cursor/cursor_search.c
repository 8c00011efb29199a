#include "model/cursor/cursor_search.h"

#include "decode/elf/symbol_name.h"

#include <string.h>

// How well an instruction matches, from worst to best.
typedef enum {
    MATCH_NONE,
    MATCH_INSIDE, // it lies in the function or line
    MATCH_START,  // it is the first there, or has the address
    MATCH_COUNT,
} Match;

struct Query {
    const Image *image;
    NameMatches *matches;
    char *text;     // for a line, the file
    uint32_t line;  // or 0
    unsigned kinds; // a bit for each RunKind of event; if any is set, no code matches
    bool has_address;
    uint64_t address;
    GHashTable *known_runs; // a run's place -> its size * MATCH_COUNT + the best Match in it
};

static unsigned parse_kinds(const char *text)
{
    static const struct {
        const char *word;
        unsigned kinds;
    } words[] = {
        {"gap", 1u << RUN_GAP},
        {"interrupt", 1u << RUN_INTERRUPT},
        {"ptwrite", 1u << RUN_PTWRITE},
        {"transaction", 1u << RUN_TRANSACTION_BEGIN | 1u << RUN_TRANSACTION_ABORT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(text, words[i].word) == 0)
            return words[i].kinds;
    return 0;
}

static bool is_same_name(const char *name, const char *text)
{
    return strcmp(name, text) == 0;
}

static bool names_a_function(const Image *image, const char *text, const Progress *progress)
{
    for (size_t id = 0; id < image_binary_count(image) && progress_check(progress, NULL); id++) {
        size_t count;
        const Function *functions = binary_functions(image_binary(image, (BinaryId)id), &count);
        for (size_t i = 0; i < count; i++) {
            const char *symbol = functions[i].symbol;
            if (symbol && strstr(symbol, text) && is_same_name(symbol_display_name(symbol), text))
                return true;
        }
    }
    return false;
}

Query *query_new(const Image *image, const char *text, NameMatches *matches, const Progress *progress)
{
    Query *query = g_new(Query, 1);
    *query = (Query){.image = image,
                     .matches = matches,
                     .text = g_strstrip(g_strdup(text)),
                     .known_runs = g_hash_table_new(NULL, NULL)};
    query->kinds = parse_kinds(query->text);

    const char *digits = query->text + (g_ascii_strncasecmp(query->text, "0x", 2) == 0 ? 2 : 0);
    query->has_address = g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &query->address, NULL);

    char *colon = strrchr(query->text, ':');
    uint64_t line;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL)) {
        query->line = (uint32_t)line;
        *colon = '\0';
    } else if (!query->kinds && names_a_function(image, query->text, progress)) {
        query->matches = is_same_name;
    }
    return query;
}

void query_free(Query *query)
{
    if (!query)
        return;
    g_hash_table_unref(query->known_runs);
    g_free(query->text);
    g_free(query);
}

// Whether the place lies in the query's source line or, without one, in an inlined function of that name.
static bool source_matches(const Query *query, Place place)
{
    SourceStack stack = place_source(query->image, place);
    for (size_t i = 0; i < stack.count; i++) {
        const SourceFrame *frame = &stack.frames[i];
        if (query->line && frame->line == query->line && frame->file &&
            query->matches(frame->file, query->text))
            return true;
        if (!query->line && i > 0 && query->matches(frame->name, query->text))
            return true;
    }
    return false;
}

static Match match_place(const Query *query, Place place)
{
    if (query->has_address && place_address(place) == query->address)
        return MATCH_START;
    bool in_function = !query->line && query->matches(image_function_name(query->image, place), query->text);
    if (in_function && image_function_entry(query->image, place) == place)
        return MATCH_START;

    if (source_matches(query, place))
        return source_matches(query, place - 1) ? MATCH_INSIDE : MATCH_START;
    return in_function ? MATCH_INSIDE : MATCH_NONE;
}

static Match match_instruction(const Query *query, Place place, uint64_t address)
{
    if (query->kinds)
        return MATCH_NONE;
    if (query->has_address && address == query->address)
        return MATCH_START;
    return match_place(query, place);
}

bool query_matches(const Query *query, Place place, uint64_t address)
{
    return match_instruction(query, place, address) != MATCH_NONE;
}

// The best match among a run's instructions. Loops bring the same runs again and again, so it is remembered.
static Match match_code(Query *query, const Run *run)
{
    void *key = GSIZE_TO_POINTER(run->place);
    size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(query->known_runs, key));
    if (known / MATCH_COUNT >= run->size)
        return (Match)(known % MATCH_COUNT);

    Match best = MATCH_NONE;
    Place place = run->place;
    for (size_t i = 0; i < run->instructions; place += run->lengths[i++]) {
        Match match = match_place(query, place);
        best = MAX(best, match);
    }

    g_hash_table_insert(query->known_runs, key, GSIZE_TO_POINTER((size_t)run->size * MATCH_COUNT + best));
    return best;
}

// No step of the run matches better than this.
static Match match_run(Query *query, const Run *run)
{
    if (run->kind != RUN_CODE)
        return query->kinds & 1u << run->kind ? MATCH_START : MATCH_NONE;
    if (query->kinds)
        return MATCH_NONE;
    if (query->has_address && query->address - run->address < run->size)
        return MATCH_START;
    return match_code(query, run);
}

static Match match_step(Query *query, const Cursor *cursor)
{
    const Run *run = cursor_run(cursor);
    if (run->kind != RUN_CODE)
        return match_run(query, run);
    return match_instruction(query, run->place + cursor->offset, run->address + cursor->offset);
}

bool cursor_search(Cursor *cursor, Query *query, Direction direction, Progress *progress)
{
    g_auto(Cursor) trial = {0};
    g_auto(Cursor) inside = {0}; // the first MATCH_INSIDE after leaving the match that the cursor is in
    cursor_assign(&trial, cursor);
    cursor_begin_progress(cursor, direction, "searching", progress);

    bool has_left = match_step(query, cursor) == MATCH_NONE;
    bool goes_on = cursor_advance(&trial, direction, progress);
    while (goes_on) {
        Match bound = match_run(query, cursor_run(&trial));
        bool is_of_use = bound == MATCH_START || (bound == MATCH_INSIDE && has_left && !inside.span);
        Match match = is_of_use ? match_step(query, &trial) : bound;

        if (match == MATCH_START) {
            cursor_assign(cursor, &trial);
            return true;
        }
        if (match == MATCH_INSIDE && has_left && !inside.span)
            cursor_assign(&inside, &trial);
        has_left |= match == MATCH_NONE;

        // A run that cannot contain anything better is crossed whole.
        if (is_of_use)
            goes_on = cursor_advance(&trial, direction, progress);
        else
            goes_on = cursor_leave_run(&trial, direction, progress);
    }

    if (!inside.span || !progress_check(progress, NULL))
        return false;
    cursor_assign(cursor, &inside);
    return true;
}
