// Not getopt_long, which takes any prefix for an option (--over would overwrite a dataset), takes the next
// option for a missing value, and does not read -config as --config.
#include "generator/cli/command.h"

#include "generator/base/words.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 48 };

static const Option config_options[] = {
    {"config", "FILE", "The ensemble, as JSON"},
    {"set", "KEY=VALUE", "Change one key, as in time.steps=100; null removes it. Repeatable"},
    {0},
};

static const Option folder_options[] = {
    {"output", "DIR", "The dataset's folder, in place of output.directory"}, {0}};

static const Option device_options[] = {
    {"device", "DEVICE", "Where to solve: auto (the default), cpu, cuda, or some GPUs as in cuda:0,1"},
    {"threads", "N", "CPU threads; by default all that the process may use"},
    {"streams", "N", "Batches in flight on each GPU"},
    {"batch", "N", "The most samples in a batch"},
    {"kernel", "NAME", "Use this kernel in place of the fastest"},
    {0},
};

static const Option common_options[] = {
    {"quiet", NULL, "Print only results, warnings and errors"},
    {"verbose", NULL, "Also print the devices, the kernels and where the time went"},
    {"progress", NULL, "Print progress as plain lines, five times a second"},
    {"help", NULL, "Print this help"},
    {0},
};

static int list_options(const Command *command, const Option *options[MAX_OPTIONS]) {
    const Option *tables[] = {command->shared & TAKES_CONFIG ? config_options : NULL,
                              command->shared & TAKES_FOLDER ? folder_options : NULL, command->options,
                              command->shared & TAKES_DEVICE ? device_options : NULL, common_options};
    int count = 0;
    for (int t = 0; t < COUNT_OF(tables); t++)
        for (const Option *option = tables[t]; option && option->name && count < MAX_OPTIONS; option++)
            options[count++] = option;
    return count;
}

void command_describe_options(const Command *command, Text *help) {
    const Option *options[MAX_OPTIONS];
    for (int i = 0, count = list_options(command, options); i < count; i++) {
        const char *value = options[i]->value ? options[i]->value : "";
        text_printf(help, "  --%s %-*s %s\n", options[i]->name, 20 - (int)strlen(options[i]->name), value,
                    options[i]->help);
    }
}

static const Option *find_option(const Command *command, const char *word, Error *error) {
    const Option *options[MAX_OPTIONS];
    const char *names[MAX_OPTIONS + 1] = {0}, *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    char given[64] = {0};
    memcpy(given, name, length < sizeof given ? length : sizeof given - 1);
    for (int i = 0, count = list_options(command, options); i < count; i++) {
        names[i] = options[i]->name;
        if (strcmp(names[i], strcmp(word, "-h") == 0 ? "help" : given) == 0) return options[i];
    }
    const char *nearest = word_nearest(given, names);
    if (nearest)
        error_write(error, ERROR_USAGE, "unknown option --%s; did you mean --%s?", given, nearest);
    else
        error_write(error, ERROR_USAGE, "unknown option --%s; `gen %s%s--help` lists the options", given,
                    command->name, command->name[0] ? " " : "");
    return NULL;
}

// Returns how many words it took, or 0.
static int parse_option(Arguments *arguments, const char *word, const char *next, Error *error) {
    const Option *option = find_option(arguments->command, word, error);
    if (!option) return 0;
    const char *equals = strchr(word, '=');
    bool takes_next = option->value && !equals;
    if (equals && !option->value)
        return error_set(error, ERROR_USAGE, "--%s takes no value; leave out the =", option->name);
    bool has_value = next && takes_next && (strncmp(next, "--", 2) != 0 || option->value[0] == '-');
    if (takes_next && !has_value)
        return error_set(error, ERROR_USAGE, "--%s needs a value; write --%s %s", option->name, option->name,
                         option->value);
    arguments->names[arguments->count] = option->name;
    arguments->values[arguments->count++] = takes_next ? next : equals ? equals + 1 : "";
    return 1 + takes_next;
}

bool arguments_parse(Arguments *arguments, const Command *command, int count, char **words, Error *error) {
    *arguments = (Arguments){command, .names = calloc((size_t)count + 1, sizeof(char *)),
                             .values = calloc((size_t)count + 1, sizeof(char *))};
    if (!arguments->names || !arguments->values) return error_no_memory(error);
    bool options_ended = false;
    for (int i = 0, taken = 0; i < count; i += taken) {
        taken = 1;
        if (!options_ended && strcmp(words[i], "--") == 0)
            options_ended = true;
        else if (!options_ended && words[i][0] == '-' && words[i][1])
            taken = parse_option(arguments, words[i], i + 1 < count ? words[i + 1] : NULL, error);
        else if (command->operand && !arguments->operand)
            arguments->operand = words[i];
        else
            return error_set(error, ERROR_USAGE, "unexpected \"%s\"; the usage is gen %s%s%s", words[i],
                             command->name, command->name[0] ? " " : "", command->usage);
        if (!taken) return false;
    }
    if (!command->operand || command->operand_is_optional || arguments->operand ||
        arguments_has(arguments, "help"))
        return true;
    return error_set(error, ERROR_USAGE, "%s is missing; the usage is gen %s %s", command->operand,
                     command->name, command->usage);
}

void arguments_free(Arguments *arguments) {
    free(arguments->names);
    free(arguments->values);
}

const char *arguments_nth(const Arguments *arguments, const char *name, int n) {
    for (int i = 0; i < arguments->count; i++)
        if (strcmp(arguments->names[i], name) == 0 && n-- == 0) return arguments->values[i];
    return NULL;
}

const char *arguments_text(const Arguments *arguments, const char *name) {
    for (int i = arguments->count - 1; i >= 0; i--)
        if (strcmp(arguments->names[i], name) == 0) return arguments->values[i];
    return NULL;
}

bool arguments_has(const Arguments *arguments, const char *name) {
    return arguments_text(arguments, name) != NULL;
}

bool arguments_require(const Arguments *arguments, const char *name, const char **value, Error *error) {
    const Command *command = arguments->command;
    *value = arguments_text(arguments, name);
    return (*value && **value) || error_set(error, ERROR_USAGE, "--%s is missing; the usage is gen %s%s%s",
                                            name, command->name, command->name[0] ? " " : "", command->usage);
}

bool arguments_integer(const Arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *value,
                       Error *error) {
    const char *text = arguments_text(arguments, name);
    if (!text) return true;
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < min || number > max)
        return error_set(error, ERROR_USAGE, "--%s %s: use a whole number from %lld to %lld", name, text,
                         (long long)min, (long long)max);
    *value = number;
    return true;
}
