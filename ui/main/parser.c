#include "ui/main/parser.h"

#include "ui/commands/commands.h"
#include "ui/main/command_list.h"

#include <getopt.h>
#include <string.h>

// What getopt_long() returns, apart from the letters of short options.
enum {
    FOUND_OPERAND = 1,
    FOUND_NO_VALUE = ':',
    FOUND_UNKNOWN = '?',
    FIRST_LONG_OPTION = 256
};

static gboolean has_name(const void *option, const void *name)
{
    return strcmp(((const Option *)option)->name, name) == 0;
}

static bool contains(GPtrArray *options, const char *name)
{
    return g_ptr_array_find_with_equal_func(options, name, has_name, NULL);
}

// The command's own options and the shared ones (const Option *).
static GPtrArray *options_of(const Command *command)
{
    GPtrArray *options = command_own_options(command);
    for (const OptionGroup *group = command_shared_options(command); group->title; group++)
        for (const Option *option = group->options; option->name; option++)
            g_ptr_array_add(options, (Option *)option);
    return options;
}

// The options of every command that opens a trace, each name once. The command may come after its options, so
// getopt_long() must know them all.
static GPtrArray *options_of_all(void)
{
    GPtrArray *all = options_of(&explore_command);
    for (const Command *const *command = command_list(); *command; command++) {
        if ((*command)->launch)
            continue;
        g_autoptr(GPtrArray) own = command_own_options(*command);
        for (guint i = 0; i < own->len; i++)
            if (!contains(all, ((const Option *)own->pdata[i])->name))
                g_ptr_array_add(all, own->pdata[i]);
    }
    return all;
}

// The option for which getopt_long() returned `found`, or NULL.
static const Option *option_for(const GPtrArray *options, int found)
{
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (found == FIRST_LONG_OPTION + (int)i || (option->letter && found == option->letter))
            return option;
    }
    return NULL;
}

static bool refuse_option(const GPtrArray *options, const Command *launcher, int found, const char *word,
                          GError **error)
{
    const Option *option = option_for(options, optopt);
    if (option && found == FOUND_NO_VALUE)
        return error_usage(error, "%s needs a value: %s", word, option->argument);
    if (option)
        return error_usage(error, "--%s takes no value", option->name);
    if (launcher)
        return error_usage(error, "%s takes no %s; see ptview %s --help", launcher->name, word,
                           launcher->name);
    if (optopt)
        return error_usage(error, "unknown option -%c; see ptview --help", optopt);
    return error_usage(error, "unknown option %s; see ptview --help", word);
}

// Sorts the words into options (Argument) and operands (char *). For a command that launches a
// program, the options end at the first operand.
static bool read_words(int count, char **words, const Command *launcher, GArray *given, GPtrArray *operands,
                       GError **error)
{
    g_autoptr(GPtrArray) options = launcher ? options_of(launcher) : options_of_all();
    g_autofree struct option *long_forms = g_new0(struct option, options->len + 1);
    // '+' stops at an operand, '-' returns it in its place, and ':' tells a missing value from an unknown
    // option.
    g_autoptr(GString) letters = g_string_new(launcher ? "+:" : "-:");
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        long_forms[i] = (struct option){.name = option->name,
                                        .has_arg = option->argument ? required_argument : no_argument,
                                        .val = FIRST_LONG_OPTION + (int)i};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, option->argument ? ":" : "");
    }

    for (;;) {
        int found = getopt_long(count, words, letters->str, long_forms, NULL);
        if (found == -1)
            break;
        if (found == FOUND_NO_VALUE || found == FOUND_UNKNOWN)
            return refuse_option(options, launcher, found, words[optind - 1], error);

        if (found == FOUND_OPERAND) {
            g_ptr_array_add(operands, optarg);
        } else {
            Argument argument = {.option = option_for(options, found), .value = optarg};
            g_array_append_val(given, argument);
        }
    }

    // The words after "--".
    for (int i = optind; i < count; i++)
        g_ptr_array_add(operands, words[i]);
    return true;
}

// What `ptview record` wrote, or else what `perf record` did. NULL if neither is here.
static const char *default_trace(void)
{
    static const char *const names[] = {DEFAULT_TRACE, "perf.data"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_file_test(names[i], G_FILE_TEST_EXISTS))
            return names[i];
    return NULL;
}

// The operands are an optional command and then its traces.
static bool take_operands(Arguments *arguments, const GPtrArray *operands, GError **error)
{
    char **words = (char **)operands->pdata;
    const Command *named = operands->len > 0 ? command_list_find(words[0]) : NULL;
    arguments->command = named ? named : &explore_command;
    guint first = named ? 1 : 0;
    for (guint i = first; i < operands->len; i++)
        g_ptr_array_add(arguments->traces, words[i]);
    if (arguments->traces->len == 0 && default_trace())
        g_ptr_array_add(arguments->traces, (char *)default_trace());
    arguments->trace = arguments->traces->len > 0 ? arguments->traces->pdata[0] : NULL;

    if (named && named->launch)
        return error_usage(error, "%s comes before its options: ptview %s [OPTION]... %s", named->name,
                           named->name, named->synopsis);

    if (operands->len > 0 && strcmp(words[0], "help") == 0 && !g_file_test(words[0], G_FILE_TEST_EXISTS))
        return error_usage(error, "for help, run ptview --help or ptview COMMAND --help");
    if (operands->len <= first + 1 || arguments->command->traces != TRACES_ONE)
        return true;

    // There are too many operands. Name the likeliest mistake.
    if (!named && command_list_find(words[1]))
        return error_usage(error, "the command comes first: ptview %s %s", words[1], words[0]);
    if (!named && !g_file_test(words[0], G_FILE_TEST_EXISTS))
        return error_usage(error, "unknown command '%s'; see ptview --help", words[0]);
    return error_usage(error, "one trace at a time: '%s' follows '%s'", words[first + 1], words[first]);
}

static bool check_options(const Arguments *arguments, GError **error)
{
    const Command *command = arguments->command;
    g_autoptr(GPtrArray) allowed = options_of(command);
    for (guint i = 0; i < arguments->given->len; i++) {
        const char *name = g_array_index(arguments->given, Argument, i).option->name;
        if (contains(allowed, name))
            continue;
        if (!command->name)
            return error_usage(error, "--%s needs a command; see ptview --help", name);
        return error_usage(error, "%s takes no --%s; see ptview %s --help", command->name, name,
                           command->name);
    }
    return true;
}

const Command *parser_launcher(int count, char **words)
{
    const Command *command = count > 1 ? command_list_find(words[1]) : NULL;
    return command && command->launch ? command : NULL;
}

static Arguments *parse_launch(const Command *launcher, int count, char **words, GError **error)
{
    g_autoptr(Arguments) arguments = arguments_new();
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (!read_words(count - 1, words + 1, launcher, arguments->given, operands, error))
        return NULL;

    arguments->command = launcher;
    arguments->launched = words + count - operands->len;
    arguments->words = words;
    return g_steal_pointer(&arguments);
}

Arguments *parser_parse(int count, char **words, GError **error)
{
    const Command *launcher = parser_launcher(count, words);
    if (launcher)
        return parse_launch(launcher, count, words, error);

    g_autoptr(Arguments) arguments = arguments_new();
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (!read_words(count, words, NULL, arguments->given, operands, error) ||
        !take_operands(arguments, operands, error) || !check_options(arguments, error))
        return NULL;
    return g_steal_pointer(&arguments);
}
