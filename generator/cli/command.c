// What commands share beyond parsing: their config, their devices, and printing.
#include "generator/cli/arguments.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

// Nothing can be done about a failed write to stderr.
static void print_warning(void *context, NoticeKind kind, const char *message) {
    (void)context;
    if (kind == NOTICE_WARNING) (void)fprintf(stderr, "gen: warning: %s\n", message);
}

static void print_notice(void *context, NoticeKind kind, const char *message) {
    if (kind == NOTICE_INFO) (void)fprintf(stderr, "%s\n", message);
    print_warning(context, kind, message);
}

Listener arguments_listener(const Arguments *arguments) {
    return (Listener){arguments_has(arguments, "quiet") ? print_warning : print_notice, NULL};
}

Ensemble *arguments_ensemble_from(const Arguments *arguments, ConfigSource source, Error *error) {
    const char **settings = calloc((size_t)arguments->count + 1, sizeof *settings);
    if (!settings) {
        (void)error_no_memory(error);
        return NULL;
    }
    for (int i = 0; i < arguments->count; i++)
        if (strcmp(arguments->names[i], "set") == 0) settings[source.setting_count++] = arguments->values[i];
    source.settings = settings;
    if (!source.listener.hear) source.listener = arguments_listener(arguments);
    Ensemble *ensemble = ensemble_load(&source, error);
    free(settings);
    return ensemble;
}

Ensemble *arguments_ensemble(const Arguments *arguments, const char *directory, Error *error) {
    ConfigSource source = {.directory = directory};
    return arguments_require(arguments, "config", &source.path, error)
               ? arguments_ensemble_from(arguments, source, error)
               : NULL;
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
                                 .listener = arguments_listener(arguments)};
    return devices_check_choice(options->device, error);
}

bool arguments_label_samples(const Arguments *arguments, int *samples, Error *error) {
    int64_t count = 0;
    bool read = arguments_integer(arguments, "label-samples", 1, 1000000, &count, error);
    *samples = (int)count;
    return read;
}

bool print_result(Text *text, Error *error) {
    bool printed = !text->failed || error_no_memory(error);
    if (printed && (fwrite(text_get(text), 1, text->length, stdout) != text->length || fflush(stdout) != 0))
        printed = error_set(error, ERROR_RUN, "cannot write to standard output: %s", strerror(errno));
    text_free(text);
    return printed;
}
