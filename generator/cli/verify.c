// gen verify: what is wrong with a dataset, a line for each thing on stdout, and how to repair it.
#include "generator/cli/command.h"
#include "generator/dataset/verification.h"

static bool run(const Arguments *arguments, Error *error) {
    VerifyOptions wanted = {arguments->hardware, .to_resolve = arguments_number(arguments, "resolve", 0),
                            .repairs = arguments_has(arguments, "repair"),
                            .is_quiet = arguments_has(arguments, "quiet"), progress_stage()};
    Text lines = {0};
    bool is_sound = verify_dataset(arguments->operand, &wanted, &lines, error);
    return print_result(&lines, error) && is_sound;
}

static const Option options[] = {
    {"resolve", "K", "Solve K samples again in float64, and compare", 0, INT32_MAX},
    {"repair", NULL, "Take damaged shards away, so that running gen again remakes them"},
    {0},
};

const Command verify_command = {.name = "verify",
                                .usage = "DIR [--resolve K] [--repair]",
                                .summary = "Check that a dataset is complete and intact.",
                                run,
                                TAKES_DEVICE,
                                options};
