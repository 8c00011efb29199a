// Parses the command line into a command, a trace and options.
#pragma once

#include "ui/cli/arguments.h"

// Options may come before or after the command and the trace. Every error is a usage error.
Arguments *parser_parse(int count, char **words, GError **error);

// The command, if the command line is for one that launches a program; else NULL. Such a command comes first.
const Command *parser_launcher(int count, char **words);
