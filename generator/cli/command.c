// What commands share beyond parsing: their config, their devices, and printing.
#include "generator/cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

Ensemble *arguments_ensemble(const Arguments *arguments, ConfigSource source, Error *error) {
    if (!source.text && !arguments_require(arguments, "config", &source.path, error)) return NULL;
    const char **settings = calloc((size_t)arguments->count + 1, sizeof *settings);
    if (!settings) return (void)error_no_memory(error), NULL;
    for (int i = 0; i < arguments->count; i++)
        if (strcmp(arguments->names[i], "set") == 0) settings[source.setting_count++] = arguments->values[i];
    source.settings = settings;
    source.listener = progress_listener();
    if (arguments->command->shared & TAKES_FOLDER) source.directory = arguments_text(arguments, "output");
    stage_begin(progress_stage(), "reading the config and its input files", 0);
    Ensemble *ensemble = ensemble_load(&source, error);
    free(settings);
    return ensemble;
}

bool command_run(const Arguments *arguments, Error *error) {
    const Command *command = arguments->command;
    if (command->run) return command->run(arguments, error);
    HardwareOptions hardware;
    if (!arguments_hardware_options(arguments, &hardware, error)) return false;
    Ensemble *ensemble = arguments_ensemble(arguments, (ConfigSource){0}, error);
    bool ran = ensemble && command->run_on_config(arguments, ensemble, hardware, error);
    ensemble_free(ensemble);
    return ran;
}

bool arguments_hardware_options(const Arguments *arguments, HardwareOptions *options, Error *error) {
    int64_t threads = 0, streams = 0, batch = 0;
    if (!arguments_integer(arguments, "threads", 1, MAX_THREADS, &threads, error) ||
        !arguments_integer(arguments, "streams", 1, 128, &streams, error) ||
        !arguments_integer(arguments, "batch", 1, 1 << 20, &batch, error))
        return false;
    *options = (HardwareOptions){.device = arguments_text(arguments, "device"),
                                 .kernel = arguments_text(arguments, "kernel"),
                                 .threads = (int)threads,
                                 .streams = (int)streams,
                                 .batch = (int)batch,
                                 .listener = progress_listener()};
    return devices_check_choice(options->device, error);
}

bool arguments_label_samples(const Arguments *arguments, int *samples, Error *error) {
    int64_t count = 0;
    bool read = arguments_integer(arguments, "label-samples", 1, 1000000, &count, error);
    *samples = (int)count;
    return read;
}

bool print_result(Text *text, Error *error) {
    progress_clear();
    bool printed = !text->failed || error_no_memory(error);
    if (printed && (fwrite(text_get(text), 1, text->length, stdout) != text->length || fflush(stdout) != 0))
        printed = error_set(error, ERROR_RUN, "cannot write to standard output: %s", strerror(errno));
    text_free(text);
    return printed;
}
