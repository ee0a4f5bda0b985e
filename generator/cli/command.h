// A command of gen, with its options. Only this folder prints or exits.
#ifndef WAVEGEN_COMMAND_H
#define WAVEGEN_COMMAND_H

#include "generator/cli/progress.h"
#include "generator/dataset/generation.h"
#include "generator/pictures/series.h"

// A table of these gives a command's help, and checks what is typed.
typedef struct {
    const char *name;  // without the dashes; NULL ends a table
    const char *value; // as the help shows it; NULL for a switch. If it starts with --, so may the value.
    const char *help;
    double min,
        max; // unless `max` is 0, the value is a number between these, and whole if no advice is given
    const char *form;   // a regular expression that the value must match, in either case; or NULL
    const char *advice; // for a value that fails
} Option;

typedef enum {
    TAKES_CONFIG = 1,                 // --config, --set
    TAKES_DEVICE = 2,                 // --device, --threads, --streams, --batch, --kernel
    TAKES_FOLDER = 4,                 // --output, in place of output.directory
    TAKES_STYLE = 8,                  // --colormap, --grey, --grey16, --gamma, --slice
    LOADS_CONFIG = 16 | TAKES_CONFIG, // the ensemble is loaded before the command runs
} CommandFlags;

typedef struct {
    const struct Command *command;
    const char *operand;
    const char **names, **values; // of the options, in the order given
    int count;
    HardwareOptions hardware; // the caller of hardware_choose sets `samples`
    Ensemble *ensemble;       // with LOADS_CONFIG
    Text result;              // main prints it, if the command succeeds
} Invocation;

typedef struct Command {
    const char *name; // "" for the default command, which generates
    // The text after "gen NAME" in the help, which the parser also follows: a first word that is not an
    // option is the operand, and whatever stands before the first bracket is required.
    const char *usage;
    const char *summary; // one line
    // On false, main prints the error and exits with its kind.
    bool (*run)(Invocation *call, Error *error);
    unsigned flags;
    const Option *options; // its own, or NULL
} Command;

// ---- options.c

extern const Option style_options[];
// clang-format off
#define OPTION_LABEL_SAMPLES {"label-samples", "N", "Measure the label error on N samples, whatever that costs", 1, 1000000}
#define OPTION_SPLIT(help) {"split", "NAME", help, .form = "train|valid|test", "use train, valid or test"}
// clang-format on

// Start from {command}, and end with invocation_free.
bool invocation_parse(Invocation *call, int count, char **words, Error *error);
void invocation_free(Invocation *call);
// Applies --set and --output to the source, which is --config unless it has a text.
Ensemble *invocation_ensemble(const Invocation *call, ConfigSource source, Error *error);
void command_help(const Command *command, Text *help);

// The last value given, which is empty for a switch; or NULL.
const char *option_text(const Invocation *call, const char *name);
// The nth value of an option that may be repeated, or NULL.
const char *option_nth(const Invocation *call, const char *name, int n);
// For options whose table gives their range.
int64_t option_integer(const Invocation *call, const char *name, int64_t otherwise);
double option_real(const Invocation *call, const char *name, double otherwise);
// For an option whose range depends on the data. Leaves *value alone when the option is absent.
bool option_within(const Invocation *call, const char *name, int64_t min, int64_t max, int64_t *value,
                   Error *error);

// ---- pictures.c

Split option_split(const Invocation *call, Split otherwise);
// Leaves the style's scale of this number alone when the option is absent.
bool option_scale(const Invocation *call, const char *name, ImageStyle *style, int number, Error *error);
// Reads --colormap, --grey, --grey16, --gamma and --scale.
bool option_style(const Invocation *call, Scaling usual, ImageStyle *style, Error *error);
// Sets where the slice cuts the grid.
bool option_slice(const Invocation *call, int dims, const int *shape, Slice *slice, Error *error);

// ---- summary.c

// What a run wrote and the label error; for a verbose run, also its speed and its shares of time.
void summary_tell(const Generation *run, ErrorKind status);
bool summary_save(const Generation *run, ErrorKind status, const char *path, Error *error);

#endif
