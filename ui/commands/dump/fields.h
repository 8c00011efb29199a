// The columns that `dump -F` chooses from.
#pragma once

#include "ui/commands/dump/dump.h"

// `names` are separated by commas. Fails with a usage error.
Fields *fields_parse(const char *names, DumpKind kind, GError **error);
void fields_free(Fields *fields);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fields, fields_free)

const Column *fields_columns(const Fields *fields, size_t *count);
// Whether any of them shows callers from before the row's span.
bool fields_need_stacks(const Fields *fields);
void fields_print(Fields *fields, const Dump *dump, const DumpRow *row);

// As Option.choice.
const char *fields_choice(size_t index, const char **meaning);
