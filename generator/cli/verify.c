// gen verify: what is wrong with a dataset, a line for each thing on stdout, and how to repair it.
#include "generator/cli/command.h"
#include "generator/dataset/verification.h"

static bool verify(const Arguments *arguments, Error *error) {
    VerifyOptions options = {.repairs = arguments_has(arguments, "repair"),
                             .is_quiet = arguments_has(arguments, "quiet"),
                             .stage = progress_stage()};
    Text lines = {0};
    bool is_sound = arguments_hardware_options(arguments, &options.hardware, error) &&
                    arguments_integer(arguments, "resolve", 0, INT32_MAX, &options.to_resolve, error) &&
                    verify_dataset(arguments->operand, &options, &lines, error);
    return print_result(&lines, error) && is_sound;
}

static const Option options[] = {
    {"resolve", "K", "Solve K samples again in float64, and compare"},
    {"repair", NULL, "Take damaged shards away, so that running gen again remakes them"},
    {0},
};

const Command verify_command = {
    .name = "verify",
    .usage = "DIR [--resolve K] [--repair]",
    .summary = "Check that a dataset is complete and intact.",
    .operand = "DIR",
    .shared = TAKES_DEVICE,
    .options = options,
    .run = verify,
};
