// The columns that `dump -F` chooses from.
#pragma once

#include "model/stacks/hiding.h"
#include "ui/cli/command.h"
#include "ui/cli/table.h"
#include "ui/commands/dump/row.h"

typedef struct Fields Fields;

// `names` are separated by commas. Fails with a usage error.
Fields *fields_parse(const char *names, DumpKind kind, GError **error);
void fields_free(Fields *fields);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fields, fields_free)

const Column *fields_columns(const Fields *fields, size_t *count);
// Whether any chosen field shows callers, which needs the stack index.
bool fields_need_stacks(const Fields *fields);
void fields_print(Fields *fields, const Request *request, Hiding *hiding, Table *table, const DumpRow *row);

// Lists all fields, for Option.choice.
const char *fields_choice(size_t index, const char **meaning);
