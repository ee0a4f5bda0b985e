#include "generator/api/api.h"
#include "generator/version.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct wavegen_stream {
    pid_t process;
    Ensemble *ensemble;
    int *sharers; // of the ensemble
    Fleet fleet;  // it has no devices if the stream is only described
    Items items;
    int64_t *indices; // our copy
    StreamOrder order;
    StreamLayout layout;
    Text warnings; // of opening it; each ends in a NUL
    char *info;
    pthread_mutex_t lock; // of the next two, which the solving threads add to
    Text later_warnings;  // each ends in a NUL
    size_t warnings_taken;
    Error warning;     // the latest that was taken
    Gatherer *running; // NULL before the first batch and after a failure
    Error failure;
};

static _Thread_local Error latest;

const char *wavegen_version(void) {
    return WAVEGEN_VERSION;
}

const char *wavegen_error(void) {
    return latest.message;
}

wavegen_status api_fail(const Error *error) {
    latest = *error;
    return error->kind == ERROR_USAGE ? WAVEGEN_INVALID : WAVEGEN_FAILED;
}

wavegen_status api_misuse(const char *message) {
    error_write(&latest, ERROR_USAGE, "%s", message);
    return WAVEGEN_INVALID;
}

static void note_warning(void *context, NoticeKind kind, const char *message) {
    wavegen_stream *stream = context;
    if (kind != NOTICE_WARNING) return;
    if (stream->info) { // it is open, so this is about a sample
        pthread_mutex_lock(&stream->lock);
        text_add_bytes(&stream->later_warnings, message, strlen(message) + 1);
        pthread_mutex_unlock(&stream->lock);
        return;
    }
    text_add_bytes(&stream->warnings, message, strlen(message) + 1);
}

static bool load_config(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    if (options->like) {
        stream->ensemble = options->like->ensemble;
        stream->sharers = options->like->sharers;
        __atomic_fetch_add(stream->sharers, 1, __ATOMIC_RELAXED);
        return true;
    }
    stream->sharers = malloc(sizeof *stream->sharers);
    if (!stream->sharers) return error_no_memory(error);
    *stream->sharers = 1;
    ConfigSource source = options_source(options, (Listener){note_warning, stream});
    stream->ensemble = ensemble_load(&source, error);
    return stream->ensemble != NULL;
}

static bool plan_order(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    if (!options_items(options, &stream->ensemble->problem, &stream->items, error) ||
        !options_order(options, stream->ensemble, &stream->items, &stream->order, error))
        return false;
    if (!options->indices) return true;
    size_t bytes = (size_t)options->index_count * sizeof *stream->indices;
    stream->order.indices = stream->indices = malloc(bytes + 1);
    if (!stream->indices) return error_no_memory(error);
    memcpy(stream->indices, options->indices, bytes);
    return true;
}

static bool plan_fleet(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    Device devices[MAX_DEVICES];
    Listener listener = {note_warning, stream};
    const char *device = options_device(options, listener, devices, error);
    if (!device) return false;
    FleetOptions wishes = {.device = device,
                           .threads = (int)options->threads,
                           .streams = (int)options->streams,
                           .samples = options->stop == WAVEGEN_ENDLESS ? 0 : stream->order.count,
                           .listener = listener,
                           .memory = stream_slot_memory(&stream->order, strcasecmp(device, "cpu") == 0),
                           .solves_in_place = true};
    return fleet_plan(&stream->fleet, stream->ensemble, &wishes, error) &&
           stream_lay_out(&stream->layout, &stream->fleet, &stream->order, error);
}

static bool describe(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    Text text = {0};
    JsonWriter json = {&text};
    json_begin_object(&json, NULL, JSON_INLINE);
    info_write(&json, stream->ensemble, &stream->order, options->stop == WAVEGEN_ENDLESS);
    label_error_write(&stream->ensemble->label_error, &json);
    info_write_fleet(&json, &stream->fleet);
    json_write_integer(&json, "memory", (int64_t)stream->layout.bytes);
    json_begin_list(&json, "warnings", JSON_INLINE);
    const Text *warnings = &stream->warnings;
    for (size_t at = 0; !warnings->failed && at < warnings->length; at += strlen(warnings->bytes + at) + 1)
        json_write_string(&json, NULL, warnings->bytes + at);
    json_end(&json);
    json_end(&json);
    stream->info = text_take(&text);
    return (stream->info && !stream->warnings.failed) || error_no_memory(error);
}

wavegen_status wavegen_stream_open(const wavegen_options *given, wavegen_stream **opened) {
    if (!opened) return api_misuse("wavegen_stream_open needs a place for the stream");
    *opened = NULL;
    Error error;
    wavegen_options options;
    if (!options_read(given, &options, &error)) return api_fail(&error);
    wavegen_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return (void)error_no_memory(&error), api_fail(&error);
    stream->process = getpid();
    stream->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!load_config(stream, &options, &error) || !plan_order(stream, &options, &error) ||
        !(options.like || options_plan(&options, stream->ensemble, (ArrayClass){0}, &error)) ||
        !(options.describe_only || plan_fleet(stream, &options, &error)) ||
        !describe(stream, &options, &error)) {
        wavegen_stream_close(stream);
        return api_fail(&error);
    }
    *opened = stream;
    return WAVEGEN_OK;
}

const char *wavegen_stream_info(const wavegen_stream *stream) {
    return stream ? stream->info : NULL;
}

const char *wavegen_stream_warning(wavegen_stream *stream) {
    if (!stream || stream->process != getpid()) return NULL;
    pthread_mutex_lock(&stream->lock);
    bool has_one = stream->warnings_taken < stream->later_warnings.length;
    if (has_one) {
        const char *message = stream->later_warnings.bytes + stream->warnings_taken;
        error_write(&stream->warning, ERROR_NONE, "%s", message);
        stream->warnings_taken += strlen(message) + 1;
    }
    pthread_mutex_unlock(&stream->lock);
    return has_one ? stream->warning.message : NULL;
}

static StreamState advance(wavegen_stream *stream, double seconds, const wavegen_batch **batch,
                           Error *error) {
    if (!stream->running)
        stream->running = gatherer_start(&stream->fleet, &stream->order, &stream->layout, error);
    if (!stream->running) return STREAM_FAILED;
    Delivery delivery;
    StreamState state = gatherer_next(stream->running, seconds, &delivery, error);
    if (state != STREAM_READY) return state;
    *batch = batch_create(&stream->items, delivery, error);
    return *batch ? STREAM_READY : STREAM_FAILED;
}

wavegen_status wavegen_stream_next(wavegen_stream *stream, double seconds, const wavegen_batch **batch) {
    if (!batch) return api_misuse("wavegen_stream_next needs a place for the batch");
    *batch = NULL;
    if (!stream) return api_misuse("the stream is closed");
    if (stream->process != getpid())
        return api_misuse("the stream was started before this process was forked; start another one here");
    if (!stream->fleet.device_count)
        return api_misuse("the stream has no batches; open it without describe_only");
    if (stream->failure.kind != ERROR_NONE) return api_fail(&stream->failure);

    Error error;
    StreamState state = advance(stream, seconds, batch, &error);
    if (state == STREAM_READY) return WAVEGEN_OK;
    if (state == STREAM_WAITING) return WAVEGEN_TIMEOUT;
    if (state == STREAM_ENDED) return WAVEGEN_END;
    gatherer_destroy(stream->running);
    stream->running = NULL;
    stream->failure = error;
    return api_fail(&error);
}

void wavegen_stream_close(wavegen_stream *stream) {
    // A forked child has none of the threads, and may find their locks taken.
    if (!stream || stream->process != getpid()) return;
    gatherer_destroy(stream->running);
    if (stream->ensemble) stream->ensemble->warnings->listener = (Listener){0};
    if (stream->sharers && __atomic_sub_fetch(stream->sharers, 1, __ATOMIC_ACQ_REL) == 0) {
        ensemble_free(stream->ensemble);
        free(stream->sharers);
    }
    text_free(&stream->warnings);
    text_free(&stream->later_warnings);
    free(stream->indices);
    free(stream->info);
    free(stream);
}
