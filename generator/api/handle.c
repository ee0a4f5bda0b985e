// What streams and solvers have in common: errors, the config, warnings and the process that owns them.
#include "generator/api/api.h"
#include "generator/api/python.h"
#include "generator/version.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local Error latest;

const char *wavegen_version(void) {
    return WAVEGEN_VERSION;
}

__asm__(".pushsection .rodata\n"
        ".global api_headers\n"
        ".hidden api_headers\n"
        "api_headers: .incbin \"generator/wavegen.h\"\n"
        ".incbin \"generator/api/python.h\"\n"
        ".byte 0\n"
        ".popsection");
extern const char api_headers[];

const char *wavegen_python_headers(void) {
    return api_headers;
}

const char *wavegen_error(void) {
    return latest.message;
}

wavegen_status api_status(bool succeeded, const Error *error) {
    if (succeeded) return WAVEGEN_OK;
    latest = *error;
    return error->kind == ERROR_USAGE ? WAVEGEN_INVALID : WAVEGEN_FAILED;
}

wavegen_status api_misuse(const char *message) {
    error_write(&latest, ERROR_USAGE, "%s", message);
    return WAVEGEN_INVALID;
}

static void note_warning(void *context, NoticeKind kind, const char *message) {
    Handle *handle = context;
    if (kind == NOTICE_WARNING) text_add_bytes(&handle->warnings, message, strlen(message) + 1);
}

bool handle_open(Handle *handle, const wavegen_options *options, bool takes_arrays, Error *error) {
    *handle = (Handle){getpid(), {note_warning, handle}};
    if (options->like) {
        const Handle *like = (const Handle *)options->like;
        handle->ensemble = like->ensemble;
        handle->sharers = like->sharers;
        handle->is_like = true;
        atomic_fetch_add(handle->sharers, 1);
        return true;
    }
    handle->sharers = malloc(sizeof *handle->sharers);
    if (!handle->sharers) return error_no_memory(error);
    atomic_init(handle->sharers, 1);
    ConfigSource source = {.path = options->config_path,
                           .text = options->config_text,
                           .length = options->config_text ? strlen(options->config_text) : 0,
                           .settings = options->settings,
                           .listener = handle->listener,
                           .takes_arrays = takes_arrays,
                           .stop = options->cancel};
    while (source.settings && source.settings[source.setting_count]) source.setting_count++;
    handle->ensemble = ensemble_load(&source, error);
    return handle->ensemble != NULL;
}

void handle_close(Handle *handle) {
    if (handle->sharers && atomic_fetch_sub(handle->sharers, 1) == 1) {
        ensemble_free(handle->ensemble);
        free(handle->sharers);
    }
    text_free(&handle->warnings);
    free(handle->info);
}

bool handle_is_usable(const Handle *handle) {
    return handle && handle->process == getpid();
}

wavegen_status handle_refuse(const Handle *handle, const char *kind) {
    error_write(&latest, ERROR_USAGE, "the %s %s", kind,
                handle ? "was opened before this process was forked; open another one here" : "is closed");
    return WAVEGEN_INVALID;
}

const char *handle_next_warning(Handle *handle) {
    if (handle->warnings.failed || handle->warnings_taken == handle->warnings.length) return NULL;
    const char *message = handle->warnings.bytes + handle->warnings_taken;
    handle->warnings_taken += strlen(message) + 1;
    return message;
}
