// The command line's parser. getopt_long would not do: it accepts any prefix of an option (--over would
// overwrite a dataset), takes the next option for a missing value, and does not read -config as --config.
#include "generator/base/words.h"
#include "generator/cli/command.h"

#include <math.h>
#include <regex.h>
#include <stdlib.h>

enum { MAX_OPTIONS = 48 };

static const Option config_options[] = {
    {"config", "FILE", "The ensemble, as JSON"},
    {"set", "KEY=VALUE", "Change one key, as in time.steps=100; null removes it. Repeatable"},
    {0},
};

static const Option folder_options[] = {
    {"output", "DIR", "The dataset's folder, in place of output.directory"}, {0}};

const Option style_options[] = {
    {"colormap", "MAP", "The colours: viridis (default), diverging, grey, or a CSV file of r,g,b rows"},
    {"grey", NULL, "Write one channel of 8-bit grey instead of colours"},
    {"grey16", NULL, "Write 16-bit grey instead of colours"},
    {"gamma", "G", "Give weak waves more levels, by showing the G-th root of each value (default 1)", 1, 10,
     .advice = "use a number from 1 to 10, such as 3"},
    {"slice", "AXIS=INDEX", "The plane of a 3D grid, such as y=12 (default: the middle of z)",
     .form = "[xyz](=[-+]?[0-9]+)?", "use x, y or z, or for example y=12"},
    {0},
};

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

static const Option *option_of(const Command *command, int number) {
    unsigned flags = command->flags;
    const Option *tables[] = {flags & TAKES_CONFIG ? config_options : NULL,
                              flags & TAKES_FOLDER ? folder_options : NULL,
                              command->options,
                              flags & TAKES_STYLE ? style_options : NULL,
                              flags & TAKES_DEVICE ? device_options : NULL,
                              common_options};
    for (int t = 0; t < COUNT_OF(tables); t++)
        for (const Option *option = tables[t]; option && option->name; option++)
            if (number-- == 0) return option;
    return NULL;
}

static Label title_of(const Command *command) {
    return label_printf("gen%s%s", command->name[0] ? " " : "", command->name);
}

void command_help(const Command *command, Text *help) {
    text_printf(help, "Usage: %s %s\n%s\n\nOptions:\n", title_of(command).text, command->usage,
                command->summary);
    const Option *option = NULL;
    for (int n = 0; (option = option_of(command, n)); n++)
        text_printf(help, "  --%s %-*s %s\n", option->name, 20 - (int)strlen(option->name),
                    option->value ? option->value : "", option->help);
}

// ---- Values

const char *option_nth(const Invocation *call, const char *name, int n) {
    for (int i = 0; i < call->count; i++)
        if (strcmp(call->names[i], name) == 0 && n-- == 0) return call->values[i];
    return NULL;
}

const char *option_text(const Invocation *call, const char *name) {
    for (int i = call->count - 1; i >= 0; i--)
        if (strcmp(call->names[i], name) == 0) return call->values[i];
    return NULL;
}

int64_t option_integer(const Invocation *call, const char *name, int64_t otherwise) {
    const char *text = option_text(call, name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

// The value may be a percentage.
double option_real(const Invocation *call, const char *name, double otherwise) {
    const char *text = option_text(call, name);
    if (!text) return otherwise;
    char *end = NULL;
    double number = strtod(text, &end);
    return strcmp(end, "%") == 0 ? number / 100 : *end ? NAN : number;
}

bool option_within(const Invocation *call, const char *name, int64_t min, int64_t max, int64_t *value,
                   Error *error) {
    const char *text = option_text(call, name);
    if (!text) return true;
    char *end = NULL;
    *value = strtoll(text, &end, 10);
    return (end != text && !*end && *value >= min && *value <= max) ||
           error_set(error, ERROR_USAGE, "--%s %s: use a whole number from %lld to %lld", name, text,
                     (long long)min, (long long)max);
}

static bool check_value(const Invocation *call, const Option *option, Error *error) {
    if (!option->advice)
        return !option->max || option_within(call, option->name, (int64_t)option->min, (int64_t)option->max,
                                             &(int64_t){0}, error);
    const char *text = option_text(call, option->name);
    double number = option_real(call, option->name, 0);
    bool is_valid = number >= option->min && number <= option->max;
    if (option->form) {
        regex_t form;
        regmatch_t match;
        if (regcomp(&form, option->form, REG_EXTENDED | REG_ICASE) != 0) return error_no_memory(error);
        is_valid = regexec(&form, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
        regfree(&form);
    }
    return is_valid ||
           error_set(error, ERROR_USAGE, "--%s \"%.200s\": %s", option->name, text, option->advice);
}

// ---- The command line

static const Option *find_option(const Command *command, const char *word, Error *error) {
    const char *name = strcmp(word, "-h") == 0 ? "help" : word + strspn(word, "-"), *names[MAX_OPTIONS] = {0};
    Label given = label_printf("%.*s", (int)strcspn(name, "="), name);
    for (int n = 0; n + 1 < MAX_OPTIONS && option_of(command, n); n++)
        if (strcmp(names[n] = option_of(command, n)->name, given.text) == 0) return option_of(command, n);
    const char *nearest = word_nearest(given.text, names);
    if (nearest)
        error_write(error, ERROR_USAGE, "unknown option --%s; did you mean --%s?", given.text, nearest);
    else
        error_write(error, ERROR_USAGE, "unknown option --%s; `%s --help` lists the options", given.text,
                    title_of(command).text);
    return NULL;
}

// Takes the option at *word, and moves on to its value if that is the next word. NULL follows the last word.
static bool take_option(Invocation *call, char ***word, Error *error) {
    const Option *option = find_option(call->command, **word, error);
    if (!option) return false;
    const char *equals = strchr(**word, '='), *value = equals ? equals + 1 : option->value ? *++*word : "";
    if (equals && !option->value)
        return error_set(error, ERROR_USAGE, "--%s takes no value; leave out the =", option->name);
    if (option->value && !equals && (!value || (strncmp(value, "--", 2) == 0 && option->value[0] != '-')))
        return error_set(error, ERROR_USAGE, "--%s needs a value; write --%s %s", option->name, option->name,
                         option->value);
    call->names[call->count] = option->name;
    call->values[call->count++] = value;
    return check_value(call, option, error);
}

static bool check_required(const Invocation *call, Error *error) {
    const char *usage = call->command->usage;
    for (const char *at = usage; *at && *at != '['; at += strcspn(at, " "), at += strspn(at, " ")) {
        Label word = label_printf("%.*s", (int)strcspn(at, " "), at);
        const char *value = *at == '-' ? option_text(call, word.text + 2) : at == usage ? call->operand : at;
        if (!value || !*value)
            return error_set(error, ERROR_USAGE, "%s is missing; the usage is %s %s", word.text,
                             title_of(call->command).text, usage);
    }
    return true;
}

bool invocation_parse(Invocation *call, int count, char **words, Error *error) {
    const char *usage = call->command->usage;
    call->names = memory_allocate((size_t)count, sizeof(char *), error);
    call->values = memory_allocate((size_t)count, sizeof(char *), error);
    if (!call->names || !call->values) return false;
    bool options_ended = false, takes_operand = usage[0] && usage[usage[0] == '['] != '-';
    for (char **word = words; *word; word++) {
        bool is_option = !options_ended && (*word)[0] == '-' && (*word)[1];
        if (is_option && strcmp(*word, "--") == 0)
            options_ended = true;
        else if (!is_option && takes_operand && !call->operand)
            call->operand = *word;
        else if (!is_option)
            return error_set(error, ERROR_USAGE, "unexpected \"%s\"; the usage is %s %s", *word,
                             title_of(call->command).text, usage);
        else if (!take_option(call, &word, error))
            return false;
    }
    call->hardware = (HardwareOptions){.device = option_text(call, "device"),
                                       .kernel = option_text(call, "kernel"),
                                       .threads = (int)option_integer(call, "threads", 0),
                                       .streams = (int)option_integer(call, "streams", 0),
                                       .batch = (int)option_integer(call, "batch", 0),
                                       .listener = progress_listener()};
    return option_text(call, "help") ||
           (check_required(call, error) && devices_check_choice(call->hardware.device, error));
}

void invocation_free(Invocation *call) {
    free(call->names);
    free(call->values);
    ensemble_free(call->ensemble);
    text_free(&call->result);
}

Ensemble *invocation_ensemble(const Invocation *call, ConfigSource source, Error *error) {
    SCOPED(memory_free)
    const char **settings = memory_allocate((size_t)call->count + 1, sizeof(char *), error);
    if (!settings) return NULL;
    while ((settings[source.setting_count] = option_nth(call, "set", source.setting_count)))
        source.setting_count++;
    source.settings = settings;
    source.listener = progress_listener();
    if (!source.text) source.path = option_text(call, "config");
    if (call->command->flags & TAKES_FOLDER) source.directory = option_text(call, "output");
    stage_begin(progress_stage(), "reading the config and its input files", 0);
    return ensemble_load(&source, error);
}
