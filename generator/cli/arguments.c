// Not getopt_long, which takes any prefix for an option (--over would overwrite a dataset), takes the next
// option for a missing value, and does not read -config as --config.
#include "generator/base/words.h"
#include "generator/cli/command.h"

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
    {"threads", "N", "CPU threads; by default all that the process may use", 1, 4096},
    {"streams", "N", "Batches in flight on each GPU", 1, 128},
    {"batch", "N", "The most samples in a batch", 1, 1 << 20},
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
    const Option *tables[] = {command->flags & TAKES_CONFIG ? config_options : NULL,
                              command->flags & TAKES_FOLDER ? folder_options : NULL, command->options,
                              command->flags & TAKES_DEVICE ? device_options : NULL, common_options};
    int count = 0;
    for (int t = 0; t < COUNT_OF(tables); t++)
        for (const Option *option = tables[t]; option && option->name && count < MAX_OPTIONS; option++)
            options[count++] = option;
    return count;
}

Label command_title(const Command *command) {
    return label_printf("gen%s%s", command->name[0] ? " " : "", command->name);
}

void command_describe_options(const Command *command, Text *help) {
    const Option *options[MAX_OPTIONS];
    for (int i = 0, count = list_options(command, options); i < count; i++)
        text_printf(help, "  --%s %-*s %s\n", options[i]->name, 20 - (int)strlen(options[i]->name),
                    options[i]->value ? options[i]->value : "", options[i]->help);
}

static const Option *find_option(const Command *command, const char *word, Error *error) {
    const Option *options[MAX_OPTIONS];
    const char *names[MAX_OPTIONS + 1] = {0},
                                    *name = strcmp(word, "-h") == 0 ? "help" : word + strspn(word, "-");
    Label given = label_printf("%.*s", (int)strcspn(name, "="), name);
    for (int i = 0, count = list_options(command, options); i < count; i++) {
        names[i] = options[i]->name;
        if (strcmp(names[i], given.text) == 0) return options[i];
    }
    const char *nearest = word_nearest(given.text, names);
    if (nearest)
        error_write(error, ERROR_USAGE, "unknown option --%s; did you mean --%s?", given.text, nearest);
    else
        error_write(error, ERROR_USAGE, "unknown option --%s; `%s --help` lists the options", given.text,
                    command_title(command).text);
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
    if (takes_next && (!next || (strncmp(next, "--", 2) == 0 && option->value[0] != '-')))
        return error_set(error, ERROR_USAGE, "--%s needs a value; write --%s %s", option->name, option->name,
                         option->value);
    arguments->names[arguments->count] = option->name;
    arguments->values[arguments->count++] = takes_next ? next : equals ? equals + 1 : "";
    if (option->max &&
        !arguments_integer(arguments, option->name, option->min, option->max, &(int64_t){0}, error))
        return 0;
    return 1 + takes_next;
}

static bool check_required(const Arguments *arguments, Error *error) {
    const char *usage = arguments->command->usage;
    for (const char *at = usage; *at && *at != '['; at += strcspn(at, " "), at += strspn(at, " ")) {
        Label word = label_printf("%.*s", (int)strcspn(at, " "), at);
        const char *value = *at == '-'    ? arguments_text(arguments, word.text + 2)
                            : at == usage ? arguments->operand
                                          : at;
        if (!value || !*value)
            return error_set(error, ERROR_USAGE, "%s is missing; the usage is %s %s", word.text,
                             command_title(arguments->command).text, usage);
    }
    return true;
}

bool arguments_parse(Arguments *arguments, int count, char **words, Error *error) {
    const Command *command = arguments->command;
    arguments->names = calloc((size_t)count + 1, sizeof(char *));
    arguments->values = calloc((size_t)count + 1, sizeof(char *));
    if (!arguments->names || !arguments->values) return error_no_memory(error);
    bool options_ended = false,
         takes_operand = command->usage[0] && command->usage[command->usage[0] == '['] != '-';
    for (int i = 0, taken = 0; i < count; i += taken) {
        taken = 1;
        if (!options_ended && strcmp(words[i], "--") == 0)
            options_ended = true;
        else if (!options_ended && words[i][0] == '-' && words[i][1])
            taken = parse_option(arguments, words[i], i + 1 < count ? words[i + 1] : NULL, error);
        else if (takes_operand && !arguments->operand)
            arguments->operand = words[i];
        else
            return error_set(error, ERROR_USAGE, "unexpected \"%s\"; the usage is %s %s", words[i],
                             command_title(command).text, command->usage);
        if (!taken) return false;
    }
    arguments->hardware = (HardwareOptions){.device = arguments_text(arguments, "device"),
                                            .kernel = arguments_text(arguments, "kernel"),
                                            .threads = (int)arguments_number(arguments, "threads", 0),
                                            .streams = (int)arguments_number(arguments, "streams", 0),
                                            .batch = (int)arguments_number(arguments, "batch", 0),
                                            .listener = progress_listener()};
    return arguments_has(arguments, "help") ||
           (check_required(arguments, error) && devices_check_choice(arguments->hardware.device, error));
}

void arguments_free(Arguments *arguments) {
    free(arguments->names);
    free(arguments->values);
    ensemble_free(arguments->ensemble);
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

int64_t arguments_number(const Arguments *arguments, const char *name, int64_t otherwise) {
    const char *text = arguments_text(arguments, name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

bool arguments_integer(const Arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *value,
                       Error *error) {
    const char *text = arguments_text(arguments, name);
    if (!text) return true;
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (!errno && end != text && !*end && *value >= min && *value <= max) ||
           error_set(error, ERROR_USAGE, "--%s %s: use a whole number from %lld to %lld", name, text,
                     (long long)min, (long long)max);
}

Ensemble *arguments_ensemble(const Arguments *arguments, ConfigSource source, Error *error) {
    const char **settings = calloc((size_t)arguments->count + 1, sizeof *settings);
    if (!settings) return (void)error_no_memory(error), NULL;
    for (int i = 0; i < arguments->count; i++)
        if (strcmp(arguments->names[i], "set") == 0) settings[source.setting_count++] = arguments->values[i];
    source.settings = settings;
    source.listener = progress_listener();
    if (!source.text) source.path = arguments_text(arguments, "config");
    if (arguments->command->flags & TAKES_FOLDER) source.directory = arguments_text(arguments, "output");
    stage_begin(progress_stage(), "reading the config and its input files", 0);
    Ensemble *ensemble = ensemble_load(&source, error);
    free(settings);
    return ensemble;
}
