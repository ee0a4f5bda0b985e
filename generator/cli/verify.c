// gen verify: what is wrong with a dataset, a line for each thing on stdout, and how to repair it.
#include "generator/cli/progress.h"
#include "generator/dataset/verification.h"

static bool print_findings(void *progress, Text *lines, Error *error) {
    progress_end(progress);
    return print_result(lines, error);
}

static bool verify(const Arguments *arguments, Error *error) {
    Progress progress = progress_make(arguments);
    VerifyOptions options = {.repairs = arguments_has(arguments, "repair"),
                             .is_quiet = arguments_has(arguments, "quiet"),
                             .stage = &progress.stage,
                             .print = print_findings,
                             .context = &progress};
    if (!arguments_hardware_options(arguments, &options.hardware, error) ||
        !arguments_integer(arguments, "resolve", 0, INT32_MAX, &options.to_resolve, error))
        return false;
    options.hardware.listener = progress_listener(&progress);
    bool ok =
        progress_watch(&progress, error) && verify_dataset(arguments_operand(arguments), &options, error);
    progress_end(&progress);
    return ok;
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
