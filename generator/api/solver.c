// The solver of callers' arrays. Rougher arrays need a finer plan, so each sample is first classified by its
// spectrum (generator/plan/roughness.h). Successive samples of one class are then solved together, by a
// worker that has that class's plan. So a sample's result does not depend on its batch.
#include "generator/api/gradients.h"
#include "generator/api/plan_cache.h"
#include "generator/base/waiting.h"
#include "generator/plan/roughness.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// By default the snapshots that gradients need may take this share of the free memory, and on the host at
// most this many bytes.
#define SNAPSHOTS_SHARE 0.25
#define MOST_HOST_SNAPSHOTS 4e9
// Wavenumbers of a start, in radians a cell: the highest class, and that of sources of the default width.
#define ANY_START 3.0
#define USUAL_START 0.8

enum { SPARE_BUFFERS = 2, MOST_UNUSED = 4 }; // a buffer serves batches down to a quarter of its size

typedef struct {
    Pool *pool;
    int capacity; // of a buffer
    size_t bytes;
} Buffers;

struct wavegen_solver {
    Handle handle; // first, so that a pointer to it is one to the solver
    Items items;
    Classifier classifier;
    Analyser **analysers; // one for each thread, made on first use
    PlanCache *plans;
    Executor *executor;
    Buffers results, gradients;
    Tapes tapes;
    double label_error; // in the info

    Call call;
    Derivative derivative;
    BatchBuffer *buffer; // for the call's results, and with the indices of its samples; NULL between calls
    Job job;
    int stop;
};

// ---- On the executor's threads

static bool has_velocity(const wavegen_solver *solver) {
    return call_passes(&solver->call, GIVEN_VELOCITY);
}

// A gradient by the start has short waves even if the start is smooth, but a plan resolves only those of its
// class. Exact labels are cheap, so their gradient takes the highest class. Otherwise a start without waves,
// such as zeros, is planned for as a source of the default width.
static ArrayClass class_for_gradient(const wavegen_solver *solver, ArrayClass arrays) {
    const Derivative *derivative = &solver->derivative;
    double *start = &arrays.wavenumbers[MAP_INITIAL];
    if (!(derivative->wanted & (1U << MAP_INITIAL | WANTS_MOTION))) return arrays;
    if (solver->handle.ensemble->problem.plan.method == METHOD_MODES && !derivative->varying)
        *start = derivative->is_backward ? ANY_START : *start;
    else if (*start > 0 && *start == solver->classifier.smoothest.wavenumbers[MAP_INITIAL])
        *start = fmax(*start, USUAL_START);
    arrays.moves = has_velocity(solver) && *start > 0;
    return arrays;
}

static bool take_samples(const wavegen_solver *solver, Worker *worker, int first, int count, Error *error) {
    const Call *call = &solver->call;
    unsigned given = (call->passed & ((1U << MAX_MAPS) - 1)) | (unsigned)has_velocity(solver) << MAP_INITIAL;
    SampleRange range = {call->split, first, 1, count, solver->buffer->samples};
    BadValue bad;
    if (!worker_open(worker, error) || !worker_draw(worker, range, given, error) ||
        !solver_take_given(worker->solver, &worker->book, call->arrays, first, &bad, error))
        return false;
    return bad.recipe < 0 || call_report_bad_value(call, &bad, first + bad.recipe, error);
}

// tapes.budget is half of the snapshots' memory. The samples that run at once without a tape share the other
// half.
static bool find_gradients(const wavegen_solver *solver, Worker *worker, int first, int count, Error *error) {
    double at_once =
        fmin(worker->hardware->worker_count, ceil((double)solver->call.count / solver->job.piece_size));
    GradientJob job = {.tape =
                           tapes_find(&solver->tapes, &solver->derivative, solver->call.count, first, count),
                       .budget = solver->tapes.budget / at_once};
    return derivative_solve(&solver->derivative, &solver->items, worker, job, &solver->buffer->output, first,
                            error);
}

static bool keeps_tapes(const wavegen_solver *solver) {
    return solver->derivative.tape && solver->derivative.wanted & WANTS_MATERIALS &&
           !solver->derivative.is_backward;
}

// Pairs are solved straight into the call's buffer. Further frames go through the worker's own results.
static bool solve_samples(wavegen_solver *solver, Worker *worker, int first, int count, Error *error) {
    if (!take_samples(solver, worker, first, count, error)) return false;
    if (solver->derivative.is_backward) return find_gradients(solver, worker, first, count, error);
    if (keeps_tapes(solver))
        solver_take_tape(worker->solver,
                         tapes_take(&solver->tapes, first, count,
                                    solver_tape_bytes(worker->solver, solver->derivative.wanted, count)));
    const Results *batch = &solver->buffer->output;
    bool in_place = items_arrangement(&solver->items) == ARRANGE_PAIRS;
    int from = in_place ? first : 0;
    if (!worker_run(worker, in_place ? batch : NULL, from, error) || !worker_judge(worker, error))
        return false;
    Queue *queue = solver_queue(worker->solver);
    for (int a = in_place ? ITEM_TRAJECTORY : ITEM_X; a < MAX_ITEM_ARRAYS; a++)
        items_gather(&solver->items, a, queue, in_place ? batch : &worker->results, from, 0, batch, first,
                     count);
    worker_label(worker, solver->buffer, first);
    return queue_finish(queue, error);
}

// Solves the leading samples that have one class, as many as fit a batch. Returns their number, or 0.
static int solve_run(wavegen_solver *solver, const ArrayClass *classes, int first, int most, Error *error) {
    Worker *worker = plan_cache_borrow(solver->plans,
                                       (PlanKey){classes[0], has_velocity(solver), solver->derivative.varying,
                                                 solver->call.count, solver->derivative.count > 0},
                                       error);
    if (!worker) {
        if (error->kind == ERROR_USAGE)
            error_write(error, ERROR_USAGE, "the batch's sample %d needs a plan of its own. %.1800s", first,
                        error->message);
        return 0;
    }
    int count = 1;
    while (count < min_int(most, worker->hardware->batch) && array_class_equals(classes[count], classes[0]))
        count++;
    bool solved = solve_samples(solver, worker, first, count, error);
    if (solved ? solver->derivative.is_backward && !solver_gradients_are_finite(worker->solver)
               : error->kind != ERROR_USAGE)
        worker_close(worker);
    plan_cache_return(solver->plans, worker);
    return solved ? count : 0;
}

static bool solve_piece(void *context, Worker *thread, int64_t first, int count, Error *error) {
    wavegen_solver *solver = context;
    SCOPED(memory_free) ArrayClass *classes = memory_allocate(count, sizeof *classes, error);
    SampleRange range = {solver->call.split, first, 1, count, solver->buffer->samples};
    bool solved = classes && classify_arrays(&solver->classifier, thread, &solver->analysers[thread->number],
                                             solver->call.arrays, range, classes, error);
    for (int i = 0; solved && i < count; i++) classes[i] = class_for_gradient(solver, classes[i]);
    for (int done = 0; solved && done < count;) {
        int run = solve_run(solver, classes + done, (int)first + done, count - done, error);
        solved = run > 0;
        done += run;
    }
    return solved;
}

// ---- On the caller's thread

static bool start_threads(wavegen_solver *solver, const wavegen_options *options, Error *error) {
    Device devices[MAX_DEVICES];
    HardwareOptions wanted;
    if (!options_hardware(options, solver->handle.listener, devices, &wanted, error)) return false;
    if (strchr(wanted.device, ','))
        return error_set(error, ERROR_USAGE, "a solver works on one device; make one for each of %.80s",
                         wanted.device);
    wanted.solves_in_place = items_arrangement(&solver->items) == ARRANGE_PAIRS;
    solver->plans = plan_cache_create(solver->handle.ensemble, solver->classifier.smoothest, &wanted,
                                      &solver->stop, error);
    if (!solver->plans) return false;
    const Hardware *hardware = plan_cache_hardware(solver->plans);
    const Device *device = solver->call.device = &hardware->setups[0].device;
    double usual = fmin(SNAPSHOTS_SHARE * (double)device->free_memory,
                        device->backend->is_host ? MOST_HOST_SNAPSHOTS : INFINITY);
    double memory = (double)options->memory,
           workers = fmin(GRADIENT_MEMORY * hardware->device_bytes, memory / 2);
    solver->tapes.budget = (options->memory ? memory - workers : usual) / 2;
    solver->analysers = memory_allocate(hardware->worker_count, sizeof(Analyser *), error);
    if (!solver->analysers) return false;
    solver->executor = executor_create(hardware, hardware->worker_count, &solver->stop, error);
    return solver->executor != NULL;
}

static bool describe(wavegen_solver *solver, Error *error) {
    const LabelError *label_error = plan_cache_label_error(solver->plans);
    if (solver->handle.info && solver->label_error == label_error->mean) return true;
    const Hardware *hardware = plan_cache_hardware(solver->plans);
    StreamOrder order = {.split = solver->call.split, .items = &solver->items};
    if (!handle_describe(&solver->handle, &order, true, label_error, hardware, hardware->device_bytes, error))
        return false;
    solver->label_error = label_error->mean;
    return true;
}

static bool prepare(wavegen_solver *solver, const wavegen_options *given, Error *error) {
    enum { SHARED = offsetof(wavegen_options, batch_size) };
    static const char zeros[sizeof *given - SHARED];
    wavegen_options options;
    if (!options_read(given, &options, error)) return false;
    if (memcmp((const char *)given + SHARED, zeros, sizeof zeros) != 0)
        return error_set(error, ERROR_USAGE,
                         "the options from batch_size on are a stream's; leave them zero");
    if (!handle_open(&solver->handle, &options, true, error)) return false;
    Ensemble *ensemble = solver->handle.ensemble;
    solver->call.ensemble = ensemble;
    solver->items = items_of_pairs(&ensemble->problem);
    if (!options.pairs_only && solver->items.sample_frames) items_add_trajectory(&solver->items);
    return options_split(&options, ensemble, &solver->call.split, error) &&
           classifier_make(&solver->classifier, ensemble, options.cancel, error) &&
           options_plan(&options, ensemble, solver->classifier.smoothest, error) &&
           start_threads(solver, &options, error) && describe(solver, error);
}

static void end_call(wavegen_solver *solver) {
    if (!solver->buffer) return;
    __atomic_store_n(&solver->stop, 1, __ATOMIC_RELAXED);
    (void)executor_wait(solver->executor, &solver->job, -1);
    __atomic_store_n(&solver->stop, 0, __ATOMIC_RELAXED);
    batch_buffer_drop(solver->buffer);
    solver->buffer = NULL;
}

static void destroy(wavegen_solver *solver) {
    end_call(solver);
    executor_destroy(solver->executor);
    pool_close(solver->results.pool);
    pool_close(solver->gradients.pool);
    tapes_close(&solver->tapes);
    for (int t = 0; solver->analysers && t < plan_cache_hardware(solver->plans)->worker_count; t++)
        analyser_destroy(solver->analysers[t]);
    free(solver->analysers);
    plan_cache_destroy(solver->plans);
    handle_close(&solver->handle);
    free(solver);
}

wavegen_status wavegen_solver_open(const wavegen_options *options, wavegen_solver **opened) {
    if (!opened) return api_misuse("wavegen_solver_open needs a place for the solver");
    Error error;
    *opened = calloc(1, sizeof **opened);
    if (*opened ? prepare(*opened, options, &error) : error_no_memory(&error)) return WAVEGEN_OK;
    if (*opened) destroy(*opened);
    *opened = NULL;
    return api_status(false, &error);
}

const char *wavegen_solver_info(const wavegen_solver *solver) {
    return solver ? solver->handle.info : NULL;
}

// The GPU work that fills the caller's arrays may still be queued, on any CUDA stream.
static bool await_arrays(const wavegen_solver *solver, Error *error) {
    bool is_on_gpu = false;
    for (int a = 0; a < MAX_GIVEN; a++)
        is_on_gpu |= solver->call.arrays[a].first && !solver->call.arrays[a].is_on_host;
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++)
        is_on_gpu |= solver->derivative.cotangents[a].data && solver->derivative.cotangents[a].gpu >= 0;
    return !is_on_gpu || solver->call.device->backend->drain(solver->call.device, error);
}

static const Items *result_items(const wavegen_solver *solver) {
    return solver->derivative.is_backward ? &solver->derivative.items : &solver->items;
}

static BatchBuffer *take_buffer(wavegen_solver *solver, Error *error) {
    int count = max_int(solver->call.count, 1);
    Buffers *buffers = solver->derivative.is_backward ? &solver->gradients : &solver->results;
    if (!buffers->pool || count > buffers->capacity || count < buffers->capacity / MOST_UNUSED ||
        items_bytes(result_items(solver), buffers->capacity) > buffers->bytes) {
        size_t bytes = items_bytes(result_items(solver), count);
        pool_close(buffers->pool);
        PoolShape shape = {ARRANGE_PAIRS, count, bytes, 1, SPARE_BUFFERS};
        *buffers = (Buffers){pool_create(solver->call.device, shape, error), count, bytes};
    }
    return buffers->pool ? pool_take(buffers->pool, error) : NULL;
}

static wavegen_status start_call(wavegen_solver *solver, const wavegen_inputs *inputs,
                                 const wavegen_cotangents *cotangents) {
    if (!handle_is_usable((Handle *)solver)) return handle_refuse((Handle *)solver, "solver");
    Call *call = &solver->call;
    if (solver->buffer) return api_misuse("a batch is under way; wait for it, or cancel it");
    const Hardware *hardware = plan_cache_hardware(solver->plans);
    Derivative *derivative = &solver->derivative;
    Error error;
    if (call_read(call, inputs, &error) && derivative_read(derivative, call, inputs, &error) &&
        (!cotangents || derivative_read_cotangents(derivative, call, cotangents, &solver->items, &error)) &&
        (!keeps_tapes(solver) || !call->count ||
         tapes_begin(&solver->tapes, call->device, call->count, &error)) &&
        await_arrays(solver, &error))
        solver->buffer = take_buffer(solver, &error);
    if (!solver->buffer) return api_status(false, &error);
    for (int i = 0; i < call->count; i++)
        solver->buffer->samples[i] = inputs->indices ? inputs->indices[i] : 0;
    // Every thread gets as many pieces as the others.
    double pieces = hardware->worker_count *
                    fmax(1, ceil((double)call->count / hardware->worker_count / hardware->batch));
    solver->job = (Job){solve_piece, solver, call->count, (int)ceil(call->count / pieces)};
    executor_submit(solver->executor, &solver->job);
    return WAVEGEN_OK;
}

wavegen_status wavegen_solver_start(wavegen_solver *solver, const wavegen_inputs *inputs) {
    return start_call(solver, inputs, NULL);
}

wavegen_status wavegen_solver_start_gradient(wavegen_solver *solver, const wavegen_inputs *inputs,
                                             const wavegen_cotangents *cotangents) {
    return cotangents ? start_call(solver, inputs, cotangents)
                      : api_misuse("wavegen_solver_start_gradient needs cotangents");
}

wavegen_status wavegen_solver_wait(wavegen_solver *solver, double seconds, const wavegen_batch **batch) {
    if (!batch) return api_misuse("wavegen_solver_wait needs a place for the batch");
    *batch = NULL;
    if (!handle_is_usable((Handle *)solver)) return handle_refuse((Handle *)solver, "solver");
    if (!solver->buffer) return api_misuse("no batch is under way; start one first");
    if (!executor_wait(solver->executor, &solver->job, seconds)) return WAVEGEN_TIMEOUT;
    Error error;
    if (job_succeeded(&solver->job, &error) && describe(solver, &error)) {
        if (keeps_tapes(solver) && solver->call.count) {
            solver->tapes.number = solver->derivative.tape;
            solver->tapes.wanted = solver->derivative.wanted;
        }
        batch_buffer_hold(solver->buffer);
        *batch = batch_create(result_items(solver), (Delivery){solver->buffer, .count = solver->call.count},
                              &error);
    }
    end_call(solver);
    return api_status(*batch != NULL, &error);
}

void wavegen_solver_cancel(wavegen_solver *solver) {
    if (handle_is_usable((Handle *)solver)) end_call(solver);
}

const char *wavegen_solver_warning(wavegen_solver *solver) {
    return solver && !solver->buffer ? handle_next_warning(&solver->handle) : NULL;
}

void wavegen_solver_close(wavegen_solver *solver) {
    if (handle_is_usable((Handle *)solver)) destroy(solver);
}
