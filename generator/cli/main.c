// Finds the command, runs it, and turns its error into a message and an exit status.
#include "generator/base/hdf5_guard.h"
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/version.h"

#include <signal.h>
#include <stdio.h>

extern const Command generate_command, init_command, plan_command, tune_command, verify_command,
    slurm_command, preview_command, frames_command, export_command, bench_command, devices_command,
    schema_command;

static const Command *const commands[] = {
    &generate_command, &init_command,   &plan_command,   &tune_command,  &verify_command,  &slurm_command,
    &preview_command,  &frames_command, &export_command, &bench_command, &devices_command, &schema_command,
};

static void write_help(const Command *command, Text *help) {
    command_help(command, help);
    if (command != commands[0]) return;
    text_add(help,
             "  --version               Print the version\n\nOther commands, each with its own --help:\n");
    for (int c = 1; c < COUNT_OF(commands); c++)
        text_printf(help, "  gen %-8s %s\n", commands[c]->name, commands[c]->summary);
    text_add(help,
             "\nExit status: 0 complete; 1 a run failed or a check found damage; 2 bad usage or config;\n"
             "75 stopped by a signal, run again to finish.\n");
}

static bool find_command(const char *word, const Command **command, Error *error) {
    const char *names[COUNT_OF(commands)] = {0};
    for (int c = 1; c < COUNT_OF(commands); c++)
        if (strcmp(word, names[c - 1] = commands[c]->name) == 0) return *command = commands[c], true;
    const char *nearest = word_nearest(word, names);
    if (nearest)
        return error_set(error, ERROR_USAGE, "unknown command \"%s\"; did you mean \"%s\"?", word, nearest);
    return error_set(
        error, ERROR_USAGE,
        "unknown command \"%s\"; a config goes after --config, and `gen --help` lists the commands", word);
}

static bool run(Invocation *call, int count, char **words, Error *error) {
    if (count <= 0)
        return error_set(error, ERROR_USAGE, "nothing to do; run `gen --config FILE`, or see `gen --help`");
    if (strcmp(words[0], "--version") == 0) {
        text_printf(&call->result, "wavegen %s (%s)\n", WAVEGEN_VERSION,
                    cuda_backend() ? "CPU and CUDA" : "CPU only");
        return true;
    }
    if ((words[0][0] != '-' && !find_command(*words++, &call->command, error)) ||
        !invocation_parse(call, count, words, error))
        return false;
    if (option_text(call, "help")) return write_help(call->command, &call->result), true;
    if (!progress_start(option_text(call, "quiet"), option_text(call, "progress"), error)) return false;
    bool loads = (call->command->flags & LOADS_CONFIG) == LOADS_CONFIG;
    if (loads) call->ensemble = invocation_ensemble(call, (ConfigSource){0}, error);
    bool ran = (!loads || call->ensemble) && call->command->run(call, error);
    progress_end();
    return ran;
}

int main(int argc, char **argv) {
    Error error = {ERROR_RUN, ""};
    SCOPED(invocation_free) Invocation call = {commands[0]};
    // A file-size limit should fail the write, with a message, and not kill the process.
    bool ready = signal(SIGXFSZ, SIG_IGN) != SIG_ERR && (hdf5_forgo_file_locks() || error_no_memory(&error));
    if (ready && run(&call, argc - 1, argv + 1, &error) && print_result(&call.result, &error)) return 0;
    if (error.message[0]) (void)fprintf(stderr, "gen: %s\n", error.message);
    return error.kind ? (int)error.kind : ERROR_RUN;
}
