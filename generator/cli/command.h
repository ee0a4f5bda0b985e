// A command of gen, with its options. Only this folder prints or exits.
#ifndef WAVEGEN_COMMAND_H
#define WAVEGEN_COMMAND_H

#include "generator/cli/progress.h"
#include "generator/dataset/dataset.h"
#include "generator/run/hardware.h"

typedef struct {
    const char *name;  // without the dashes; NULL ends a table
    const char *value; // as the help shows it; NULL for a switch. If it starts with --, so may the value.
    const char *help;
    int64_t min, max; // unless both are 0, the value is a whole number between these
} Option;

typedef enum {
    TAKES_CONFIG = 1,                // --config, --set
    TAKES_DEVICE = 2,                // --device, --threads, --streams, --batch, --kernel
    TAKES_FOLDER = 4,                // --output, in place of output.directory
    LOADS_CONFIG = 8 | TAKES_CONFIG, // the ensemble is loaded before the command runs
} CommandFlags;

typedef struct {
    const struct Command *command;
    const char *operand;
    const char **names, **values; // of the options, in the order given
    int count;
    HardwareOptions hardware; // the caller of hardware_choose sets `samples`
    Ensemble *ensemble;       // with LOADS_CONFIG
} Arguments;

typedef struct Command {
    const char *name; // "" for the default command, which generates
    // What follows "gen NAME" in the help. It is also the rule: a first word that is no option is the
    // operand, and whatever stands before the first bracket must be given.
    const char *usage;
    const char *summary; // one line
    // On false, main prints the error and exits with its kind.
    bool (*run)(const Arguments *arguments, Error *error);
    unsigned flags;
    const Option *options; // its own, or NULL
} Command;

// Start from {command}, and end with arguments_free.
bool arguments_parse(Arguments *arguments, int count, char **words, Error *error);
void arguments_free(Arguments *arguments);
// "gen NAME".
Label command_title(const Command *command);
void command_describe_options(const Command *command, Text *help);

bool arguments_has(const Arguments *arguments, const char *name);
// The last value given, or NULL.
const char *arguments_text(const Arguments *arguments, const char *name);
// The nth value of an option that may be repeated, or NULL.
const char *arguments_nth(const Arguments *arguments, const char *name, int n);
// For an option whose table gives its range.
int64_t arguments_number(const Arguments *arguments, const char *name, int64_t otherwise);
// For one whose range depends on the data. Leaves *value alone when the option is absent.
bool arguments_integer(const Arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *value,
                       Error *error);
// Applies --set and --output to the source, which is --config unless it has a text.
Ensemble *arguments_ensemble(const Arguments *arguments, ConfigSource source, Error *error);

// clang-format off
#define OPTION_LABEL_SAMPLES {"label-samples", "N", "Measure the label error on N samples, whatever that costs", 1, 1000000}
// clang-format on

#endif
