#include "generator/api/api.h"

#include <stdlib.h>
#include <string.h>

struct wavegen_stream {
    Handle handle; // first, so that a pointer to it is one to the stream
    Items items;
    int64_t *indices; // our copy
    StreamOrder order;
    Stream *running; // NULL if it is only described, and after a failure
    Error failure;
};

static bool make_order(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    const Ensemble *ensemble = stream->handle.ensemble;
    stream->items = items_of_pairs(&ensemble->problem);
    if (!options_items(options, &stream->items, error) ||
        !options_order(options, ensemble, &stream->items, &stream->order, error))
        return false;
    if (!options->indices) return true;
    size_t bytes = (size_t)options->index_count * sizeof *stream->indices;
    stream->order.indices = stream->indices = malloc(bytes + 1);
    if (!stream->indices) return error_no_memory(error);
    memcpy(stream->indices, options->indices, bytes);
    return true;
}

static bool choose_devices(wavegen_stream *stream, const wavegen_options *options, Error *error) {
    Device devices[MAX_DEVICES];
    HardwareOptions wanted;
    if (!options_hardware(options, stream->handle.listener, devices, &wanted, error)) return false;
    wanted.samples = options->stop == WAVEGEN_ENDLESS ? 0 : stream->order.count;
    stream->running = stream_create(stream->handle.ensemble, wanted, &stream->order, error);
    return stream->running != NULL;
}

static bool prepare(wavegen_stream *stream, const wavegen_options *given, Error *error) {
    Handle *handle = &stream->handle;
    wavegen_options options;
    return options_read(given, &options, error) && handle_open(handle, &options, false, error) &&
           make_order(stream, &options, error) &&
           (options.like || options_plan(&options, handle->ensemble, (ArrayClass){0}, error)) &&
           (options.describe_only || choose_devices(stream, &options, error)) &&
           handle_describe(handle, &stream->order, options.stop == WAVEGEN_ENDLESS,
                           &handle->ensemble->label_error,
                           stream->running ? stream_hardware(stream->running) : &(Hardware){0},
                           stream->running ? stream_bytes(stream->running) : 0, error);
}

static void destroy(wavegen_stream *stream) {
    stream_destroy(stream->running);
    handle_close(&stream->handle);
    free(stream->indices);
    free(stream);
}

wavegen_status wavegen_stream_open(const wavegen_options *options, wavegen_stream **opened) {
    if (!opened) return api_misuse("wavegen_stream_open needs a place for the stream");
    Error error;
    *opened = calloc(1, sizeof **opened);
    if (*opened ? prepare(*opened, options, &error) : error_no_memory(&error)) return WAVEGEN_OK;
    if (*opened) destroy(*opened);
    *opened = NULL;
    return api_status(false, &error);
}

const char *wavegen_stream_info(const wavegen_stream *stream) {
    return stream ? stream->handle.info : NULL;
}

const char *wavegen_stream_warning(wavegen_stream *stream) {
    return stream ? handle_next_warning(&stream->handle) : NULL;
}

wavegen_status wavegen_stream_next(wavegen_stream *stream, double seconds, const wavegen_batch **batch) {
    if (!batch) return api_misuse("wavegen_stream_next needs a place for the batch");
    *batch = NULL;
    if (!handle_is_usable((Handle *)stream)) return handle_refuse((Handle *)stream, "stream");
    if (stream->failure.kind != ERROR_NONE) return api_status(false, &stream->failure);
    if (!stream->running) return api_misuse("the stream has no batches; open it without describe_only");

    Error error;
    Delivery delivery;
    StreamState state = stream_next(stream->running, seconds, &delivery, &error);
    if (state == STREAM_WAITING) return WAVEGEN_TIMEOUT;
    if (state == STREAM_ENDED) return WAVEGEN_END;
    if (state == STREAM_READY) *batch = batch_create(&stream->items, delivery, &error);
    if (*batch) return WAVEGEN_OK;
    stream_destroy(stream->running);
    stream->running = NULL;
    stream->failure = error;
    return api_status(false, &error);
}

void wavegen_stream_close(wavegen_stream *stream) {
    if (handle_is_usable((Handle *)stream)) destroy(stream);
}
