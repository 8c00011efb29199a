// Finds a function, a source line, an address or an event in the flow or in the samples.
#pragma once

#include "model/cursor/cursor.h"

// What to search for. One thread at a time may use a query.
typedef struct Query Query;

typedef bool NameMatches(const char *name, const char *text);

// The text is "gap", "interrupt", "ptwrite" or "transaction"; FILE:LINE; a function's whole name; or else
// what `matches` looks for in the names of functions, inlined or not. If it reads as hex it is also an
// address, at run time or in a binary.
Query *query_new(const Image *image, const char *text, NameMatches *matches, const Progress *progress);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

// Goes to the nearest step at which a match begins. A function that runs but is never seen to begin is
// found where it resumes. False, without moving, if there is none or the search is cancelled.
bool cursor_search(Cursor *cursor, Query *query, Direction direction, Progress *progress);

// Whether the instruction lies in the function or line, or at the address, that the query names.
bool query_matches(const Query *query, Place place, uint64_t address);
