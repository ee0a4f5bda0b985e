#include "generator/api/api.h"
#include "generator/calls/dispatcher.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define FIRST_OPTIONS_SIZE (offsetof(wavegen_solver_options, pairs_only) + sizeof(int64_t))
#define FIRST_INPUTS_SIZE (offsetof(wavegen_inputs, index_count) + sizeof(int64_t))

struct wavegen_solver {
    pid_t process;
    Ensemble *ensemble;
    Classifier classifier;
    Items items;
    Call blank; // what all calls share
    Dispatcher *dispatcher;
    int count; // of the batch under way
    char *info;
    double label_error; // in that
    Text warnings;      // each ends in a NUL; during a call, another thread may add some
    size_t warnings_taken;
    Error warning; // the latest that was taken
};

static void note_warning(void *context, NoticeKind kind, const char *message) {
    wavegen_solver *solver = context;
    if (kind == NOTICE_WARNING) text_add_bytes(&solver->warnings, message, strlen(message) + 1);
}

static bool start_dispatcher(wavegen_solver *solver, const wavegen_options *options, Error *error) {
    Device devices[MAX_DEVICES];
    Listener listener = {note_warning, solver};
    const char *device = options_device(options, listener, devices, error);
    if (!device) return false;
    if (strchr(device, ','))
        return error_set(error, ERROR_USAGE, "a solver works on one device; make one for each of %.80s",
                         device);
    double usual = stream_slot_memory(&(StreamOrder){0}, strcasecmp(device, "cpu") == 0);
    FleetOptions wishes = {.device = device,
                           .threads = (int)options->threads,
                           .streams = (int)options->streams,
                           .listener = listener,
                           .memory = options->memory ? (double)options->memory : usual,
                           .solves_in_place =
                               !solver->blank.wants_frames || solver->items.sample_frames == 2};
    solver->dispatcher = dispatcher_create(solver->ensemble, &solver->classifier, &wishes, error);
    return solver->dispatcher != NULL;
}

static bool describe(wavegen_solver *solver, Error *error) {
    const LabelError *label_error = dispatcher_label_error(solver->dispatcher);
    if (solver->info && solver->label_error == label_error->mean) return true;
    const Fleet *fleet = dispatcher_fleet(solver->dispatcher);
    Text text = {0};
    JsonWriter json = {&text};
    json_begin_object(&json, NULL, JSON_INLINE);
    info_write(&json, solver->ensemble, &(StreamOrder){.split = solver->blank.split, .items = &solver->items},
               true);
    label_error_write(label_error, &json);
    info_write_fleet(&json, fleet);
    json_write_integer(&json, "memory", (int64_t)fleet->device_bytes);
    json_end(&json);
    char *info = text_take(&text);
    if (!info) return error_no_memory(error);
    free(solver->info);
    solver->info = info;
    solver->label_error = label_error->mean;
    return true;
}

static bool prepare(wavegen_solver *solver, const wavegen_solver_options *given, Error *error) {
    wavegen_solver_options own;
    if (!struct_read(given, FIRST_OPTIONS_SIZE, &own, sizeof own, "wavegen_solver_options", error))
        return false;
    wavegen_options options, shared = {.size = sizeof shared,
                                       .config_path = own.config_path,
                                       .config_text = own.config_text,
                                       .settings = own.settings,
                                       .split = own.split,
                                       .device = own.device,
                                       .threads = own.threads,
                                       .streams = own.streams,
                                       .memory = own.memory,
                                       .plan = own.plan,
                                       .cancel = own.cancel};
    if (!options_read(&shared, &options, error)) return false;
    ConfigSource source = options_source(&options, (Listener){note_warning, solver});
    source.takes_arrays = true;
    solver->ensemble = ensemble_load(&source, error);
    if (!solver->ensemble || !options_split(&options, solver->ensemble, &solver->blank.split, error))
        return false;
    solver->items = items_of_pairs(&solver->ensemble->problem);
    solver->blank.wants_frames = !own.pairs_only && solver->items.sample_frames;
    return classifier_make(&solver->classifier, solver->ensemble, options.cancel, error) &&
           options_plan(&options, solver->ensemble, solver->classifier.smoothest, error) &&
           start_dispatcher(solver, &options, error) && describe(solver, error);
}

static void destroy(wavegen_solver *solver) {
    dispatcher_destroy(solver->dispatcher);
    ensemble_free(solver->ensemble);
    text_free(&solver->warnings);
    free(solver->info);
    free(solver);
}

wavegen_status wavegen_solver_open(const wavegen_solver_options *options, wavegen_solver **opened) {
    if (!opened) return api_misuse("wavegen_solver_open needs a place for the solver");
    *opened = NULL;
    Error error;
    wavegen_solver *solver = calloc(1, sizeof *solver);
    if (!solver) return (void)error_no_memory(&error), api_fail(&error);
    solver->process = getpid();
    if (!prepare(solver, options, &error)) {
        destroy(solver);
        return api_fail(&error);
    }
    *opened = solver;
    return WAVEGEN_OK;
}

const char *wavegen_solver_info(const wavegen_solver *solver) {
    return solver ? solver->info : NULL;
}

// A forked child has none of the threads, and may find their locks taken.
static bool is_usable(const wavegen_solver *solver) {
    return solver && solver->process == getpid();
}

static wavegen_status refuse_unusable(const wavegen_solver *solver) {
    return api_misuse(solver ? "the solver was opened before this process was forked; open another one here"
                             : "the solver is closed");
}

wavegen_status wavegen_solver_start(wavegen_solver *solver, const wavegen_inputs *given) {
    if (!is_usable(solver)) return refuse_unusable(solver);
    if (dispatcher_is_busy(solver->dispatcher))
        return api_misuse("a batch is under way; wait for it, or cancel it");
    const Device *device = &dispatcher_fleet(solver->dispatcher)->setups[0].device;
    Error error;
    wavegen_inputs inputs;
    Call call = solver->blank;
    bool started = struct_read(given, FIRST_INPUTS_SIZE, &inputs, sizeof inputs, "wavegen_inputs", &error) &&
                   inputs_read(&inputs, solver->ensemble, device, &call, &error) &&
                   dispatcher_start(solver->dispatcher, &call, inputs.indices, &error);
    solver->count = call.count;
    return started ? WAVEGEN_OK : api_fail(&error);
}

wavegen_status wavegen_solver_wait(wavegen_solver *solver, double seconds, const wavegen_batch **batch) {
    if (!batch) return api_misuse("wavegen_solver_wait needs a place for the batch");
    *batch = NULL;
    if (!is_usable(solver)) return refuse_unusable(solver);
    if (!dispatcher_is_busy(solver->dispatcher)) return api_misuse("no batch is under way; start one first");
    if (!dispatcher_wait(solver->dispatcher, seconds)) return WAVEGEN_TIMEOUT;
    Error error;
    Buffer *buffer = dispatcher_finish(solver->dispatcher, &error);
    if (buffer && !describe(solver, &error)) {
        buffer_drop(buffer);
        return api_fail(&error);
    }
    if (buffer) *batch = batch_create(&solver->items, (Delivery){buffer, .count = solver->count}, &error);
    if (!*batch) return api_fail(&error);
    if (solver->blank.wants_frames) batch_add_trajectory(*batch, &solver->ensemble->problem);
    return WAVEGEN_OK;
}

void wavegen_solver_cancel(wavegen_solver *solver) {
    if (is_usable(solver)) dispatcher_cancel(solver->dispatcher);
}

const char *wavegen_solver_warning(wavegen_solver *solver) {
    if (!is_usable(solver) || dispatcher_is_busy(solver->dispatcher)) return NULL;
    if (solver->warnings.failed || solver->warnings_taken == solver->warnings.length) {
        text_free(&solver->warnings);
        solver->warnings_taken = 0;
        return NULL;
    }
    const char *message = solver->warnings.bytes + solver->warnings_taken;
    error_write(&solver->warning, ERROR_NONE, "%s", message);
    solver->warnings_taken += strlen(message) + 1;
    return solver->warning.message;
}

void wavegen_solver_close(wavegen_solver *solver) {
    if (is_usable(solver)) destroy(solver);
}
