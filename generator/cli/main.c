// Finds the command, runs it, and turns its error into a message and an exit status.
#include "generator/base/hdf5_guard.h"
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/version.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

extern const Command generate_command, init_command, plan_command, tune_command, verify_command,
    slurm_command, preview_command, frames_command, export_command, bench_command, devices_command,
    schema_command;

static const Command *const commands[] = {
    &generate_command, &init_command,   &plan_command,   &tune_command,  &verify_command,  &slurm_command,
    &preview_command,  &frames_command, &export_command, &bench_command, &devices_command, &schema_command,
};

static bool print_help(const Command *command, Error *error) {
    Text help = {0};
    text_printf(&help, "Usage: %s %s\n%s\n\nOptions:\n", command_title(command).text, command->usage,
                command->summary);
    command_describe_options(command, &help);
    if (command != commands[0]) return print_result(&help, error);
    text_add(&help,
             "  --version               Print the version\n\nOther commands, each with its own --help:\n");
    for (int c = 1; c < COUNT_OF(commands); c++)
        text_printf(&help, "  gen %-8s %s\n", commands[c]->name, commands[c]->summary);
    text_add(&help,
             "\nExit status: 0 complete; 1 a run failed or a check found damage; 2 bad usage or config;\n"
             "75 stopped by a signal, run again to finish.\n");
    return print_result(&help, error);
}

static bool print_version(Error *error) {
    Text text = {0};
    text_printf(&text, "wavegen %s (%s)\n", WAVEGEN_VERSION, cuda_backend() ? "CPU and CUDA" : "CPU only");
    return print_result(&text, error);
}

static const Command *find_command(const char *word, Error *error) {
    const char *names[COUNT_OF(commands)] = {0};
    if (!word || word[0] == '-') return commands[0];
    for (int c = 1; c < COUNT_OF(commands); c++) {
        names[c - 1] = commands[c]->name;
        if (strcmp(word, commands[c]->name) == 0) return commands[c];
    }
    const char *nearest = word_nearest(word, names);
    if (nearest)
        error_write(error, ERROR_USAGE, "unknown command \"%s\"; did you mean \"%s\"?", word, nearest);
    else
        error_write(
            error, ERROR_USAGE,
            "unknown command \"%s\"; a config goes after --config, and `gen --help` lists the commands",
            word);
    return NULL;
}

static bool run(int count, char **words, Error *error) {
    if (count == 0)
        return error_set(error, ERROR_USAGE, "nothing to do; run `gen --config FILE`, or see `gen --help`");
    if (strcmp(words[0], "--version") == 0) return print_version(error);
    const Command *command = find_command(words[0], error);
    if (!command) return false;
    int skipped = command->name[0] != '\0';
    SCOPED(arguments_free) Arguments arguments = {command};
    if (!arguments_parse(&arguments, count - skipped, words + skipped, error)) return false;
    if (arguments_has(&arguments, "help")) return print_help(command, error);
    if (!progress_start(arguments_has(&arguments, "quiet"), arguments_has(&arguments, "progress"), error))
        return false;
    bool loads = (command->flags & LOADS_CONFIG) == LOADS_CONFIG;
    if (loads) arguments.ensemble = arguments_ensemble(&arguments, (ConfigSource){0}, error);
    bool ran = (!loads || arguments.ensemble) && command->run(&arguments, error);
    progress_end();
    return ran;
}

int main(int argc, char **argv) {
    Error error = {ERROR_RUN, ""};
    // A file-size limit should fail the write, with a message, and not kill the process.
    bool ready = signal(SIGXFSZ, SIG_IGN) != SIG_ERR && (hdf5_forgo_file_locks() || error_no_memory(&error));
    if (ready && run(argc - 1, argv + 1, &error)) return 0;
    if (error.message[0]) (void)fprintf(stderr, "gen: %s\n", error.message);
    return error.kind ? (int)error.kind : ERROR_RUN;
}
