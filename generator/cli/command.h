// A command of gen, with its options. Only this folder prints or exits.
#ifndef WAVEGEN_COMMAND_H
#define WAVEGEN_COMMAND_H

#include "generator/cli/progress.h"
#include "generator/run/hardware.h"

typedef struct {
    const char *name;  // without the dashes; NULL ends a table
    const char *value; // as the help shows it; NULL for a switch. If it starts with --, so may the value.
    const char *help;
} Option;

// Tables of options that commands share.
typedef enum {
    TAKES_CONFIG = 1, // --config, --set
    TAKES_DEVICE = 2, // --device, --threads, --streams, --batch, --kernel
    TAKES_FOLDER = 4, // --output, in place of output.directory
} SharedOptions;

typedef struct Arguments Arguments;

typedef struct {
    const char *name;    // "" for the default command, which generates
    const char *usage;   // what follows "gen NAME" in the help
    const char *summary; // one line
    const char *operand; // the name of its one operand, or NULL
    bool operand_is_optional;
    unsigned shared;       // SharedOptions; every command takes --quiet and --help
    const Option *options; // its own, or NULL
    // On false, main prints the error, unless its message is empty, and exits with its kind.
    bool (*run)(const Arguments *arguments, Error *error);
    // Takes the place of `run` in a command that needs --config loaded and the device options read.
    bool (*run_on_config)(const Arguments *arguments, Ensemble *ensemble, HardwareOptions hardware,
                          Error *error);
} Command;

struct Arguments {
    const Command *command;
    const char *operand;
    const char **names, **values; // of the options, in the order given
    int count;
};

bool arguments_parse(Arguments *arguments, const Command *command, int count, char **words, Error *error);
void arguments_free(Arguments *arguments);
void command_describe_options(const Command *command, Text *help);
bool command_run(const Arguments *arguments, Error *error);

bool arguments_has(const Arguments *arguments, const char *name);
// The last value given, or NULL.
const char *arguments_text(const Arguments *arguments, const char *name);
// The nth value of an option that may be repeated, or NULL.
const char *arguments_nth(const Arguments *arguments, const char *name, int n);
bool arguments_require(const Arguments *arguments, const char *name, const char **value, Error *error);
// Leaves *value alone when the option is absent.
bool arguments_integer(const Arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *value,
                       Error *error);

// Applies --set and --output to the source, which is --config unless it has a text.
Ensemble *arguments_ensemble(const Arguments *arguments, ConfigSource source, Error *error);
// Reads the options of TAKES_DEVICE. The caller sets options->samples.
bool arguments_hardware_options(const Arguments *arguments, HardwareOptions *options, Error *error);

// clang-format off
#define LABEL_SAMPLES_OPTION {"label-samples", "N", "Measure the label error on N samples, whatever that costs"}
// clang-format on
// Leaves 0 when the option is absent.
bool arguments_label_samples(const Arguments *arguments, int *samples, Error *error);

// Writes a command's result to stdout, and frees it.
bool print_result(Text *text, Error *error);

#endif
