// gen verify: what is wrong with a dataset, a line for each thing on stdout, and how to repair it.
#include "generator/cli/command.h"
#include "generator/dataset/verification.h"

static bool run(Invocation *call, Error *error) {
    VerifyOptions wanted = {call->hardware, .to_resolve = option_integer(call, "resolve", 0),
                            .repairs = option_text(call, "repair"), .is_quiet = option_text(call, "quiet"),
                            progress_stage()};
    bool is_sound = verify_dataset(call->operand, &wanted, &call->result, error);
    return print_result(&call->result, error) && is_sound;
}

static const Option options[] = {
    {"resolve", "K", "Solve K samples again in float64, and compare", 0, INT32_MAX},
    {"repair", NULL, "Take damaged shards away, so that running gen again remakes them"},
    {0},
};

const Command verify_command = {
    "verify", "DIR [--resolve K] [--repair]", "Check that a dataset is complete and intact.",
    run,      .flags = TAKES_DEVICE,          options};
