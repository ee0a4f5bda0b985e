#include "generator/run/worker.h"

#include "generator/base/waiting.h"
#include "generator/ensemble/sample.h"
#include "kernels/core/buffer.h"

#include <stdlib.h>

static const Setup *setup_of(const Worker *worker) {
    return &worker->hardware->setups[worker->number % worker->hardware->device_count];
}

// Names a stage for a profiler, and returns the time. NULL ends the stage.
static double mark(const Worker *worker, const char *stage) {
    const Backend *backend = setup_of(worker)->device.backend;
    if (backend->mark) backend->mark(stage);
    return clock_now();
}

bool worker_open(Worker *worker, Error *error) {
    if (worker->solver) return true;
    double began = mark(worker, "set up");
    worker->solver = solver_create(setup_of(worker), worker->stop, error);
    worker->seconds.setup += mark(worker, NULL) - began;
    return worker->solver != NULL;
}

void worker_close(Worker *worker) {
    solver_destroy(worker->solver); // its queue holds the results and their copy
    for (int i = 0; worker->parameters && i < worker->hardware->batch; i++) free(worker->parameters[i]);
    free(worker->parameters);
    free(worker->family_is_sound);
    recipe_book_free(&worker->book);
    *worker = (Worker){worker->hardware, worker->number, worker->stop};
}

// The partial sums of digests follow the results.
size_t worker_result_bytes(const Setup *setup, Arrangement arrangement) {
    return results_bytes(&setup->problem, arrangement, setup->batch) +
           (size_t)setup->batch * digest_bytes(&setup->problem);
}

bool worker_reserve(Worker *worker, Arrangement arrangement, Error *error) {
    if (!worker_open(worker, error)) return false;
    if (worker->results.memory) return true;
    const Setup *setup = setup_of(worker);
    Queue *queue = solver_queue(worker->solver);
    size_t bytes = worker_result_bytes(setup, arrangement);
    worker->results = (Results){arrangement, setup->batch, queue_take(queue, NULL, DEVICE_MEMORY, bytes)};
    return queue_finish(queue, error);
}

bool worker_draw(Worker *worker, SampleRange range, unsigned given, Error *error) {
    const Hardware *hardware = worker->hardware;
    if (range.count > hardware->batch)
        return error_set(error, ERROR_RUN, "%d samples do not fit a batch of %d", range.count,
                         hardware->batch);
    if (!worker->parameters) worker->parameters = calloc((size_t)hardware->batch, sizeof *worker->parameters);
    if (!worker->parameters) return error_no_memory(error);
    worker->range = range;
    worker->given = given;
    recipe_book_clear(&worker->book);
    double began = mark(worker, "draw");
    bool drawn = true;
    for (int i = 0; drawn && i < range.count; i++) {
        Text text = {0};
        drawn = sample_draw_rest(hardware->ensemble, range.split, range_sample(range, i), given,
                                 &worker->book, &text, error);
        free(worker->parameters[i]);
        worker->parameters[i] = text_take(&text);
        drawn = drawn && (worker->parameters[i] || error_no_memory(error));
    }
    worker->seconds.draw += mark(worker, NULL) - began;
    return drawn;
}

bool worker_run(Worker *worker, const Results *results, int first, Error *error) {
    if (results ? !worker_open(worker, error) : !worker_reserve(worker, ARRANGE_FIELDS, error)) return false;
    double began = mark(worker, "solve");
    bool solved =
        solver_run(worker->solver, &worker->book, results ? results : &worker->results, first, error);
    worker->seconds.solve += mark(worker, NULL) - began;
    return solved;
}

const void *worker_copy_to_host(Worker *worker, const void *values, size_t bytes) {
    const Setup *setup = setup_of(worker);
    if (setup->device.backend->is_host) return values;
    const Results *results = &worker->results;
    Queue *queue = solver_queue(worker->solver);
    if (!worker->staging)
        worker->staging =
            queue_take(queue, NULL, STAGING_MEMORY, worker_result_bytes(setup, results->arrangement));
    if (!worker->staging) return NULL; // the queue has the error
    char *copy = (char *)worker->staging + ((const char *)values - (const char *)results->memory);
    queue_download(queue, copy, values, bytes);
    return copy;
}

bool worker_download(Worker *worker, const void *fields[MAX_OUTPUTS], Error *error) {
    const Setup *setup = setup_of(worker);
    double began = mark(worker, "copy");
    Output outputs[MAX_OUTPUTS];
    for (int f = 0, count = output_list(&setup->problem, outputs); f < count; f++) {
        size_t offset = results_block_offset(&setup->problem, ARRANGE_FIELDS, setup->batch, f);
        fields[f] = worker_copy_to_host(worker, (char *)worker->results.memory + offset,
                                        outputs[f].bytes * (size_t)worker->book.recipe_count);
    }
    bool copied = queue_finish(solver_queue(worker->solver), error);
    worker->seconds.copy += mark(worker, NULL) - began;
    return copied;
}

bool worker_download_digested(Worker *worker, const void *fields[MAX_OUTPUTS], Error *error) {
    const Setup *setup = setup_of(worker);
    const Problem *problem = &setup->problem;
    double began = mark(worker, "digest");
    void *sums = (char *)worker->results.memory + results_bytes(problem, ARRANGE_FIELDS, setup->batch);
    int count = (int)worker->book.recipe_count;
    digest_start(solver_queue(worker->solver), problem, &worker->results, count, sums);
    worker->partial_sums = worker_copy_to_host(worker, sums, (size_t)count * digest_bytes(problem));
    worker->seconds.digest += mark(worker, NULL) - began;
    return worker_download(worker, fields, error);
}

void worker_digest(const Worker *worker, const void *const fields[MAX_OUTPUTS], int sample, Digest *digest,
                   uint32_t *frame_crcs) {
    const Setup *setup = setup_of(worker);
    digest_finish(&setup->problem, worker->partial_sums, setup->device.backend->is_host ? fields : NULL,
                  sample, digest, frame_crcs);
}

void worker_label(Worker *worker, BatchBuffer *buffer, int first) {
    for (int i = 0, row = first; i < worker->range.count; i++, row++) {
        buffer->samples[row] = range_sample(worker->range, i);
        buffer->families[row] =
            sample_family(worker->hardware->ensemble, worker->range.split, buffer->samples[row]);
        free(buffer->parameters[row]);
        buffer->parameters[row] = worker->parameters[i];
        worker->parameters[i] = NULL;
    }
}

bool worker_solve_into(Worker *worker, SampleRange range, const Results *results, int first, Error *error) {
    return worker_draw(worker, range, 0, error) && worker_run(worker, results, first, error) &&
           worker_judge(worker, error);
}

bool worker_solve(Worker *worker, SampleRange range, const void *fields[MAX_OUTPUTS], Error *error) {
    return worker_solve_into(worker, range, NULL, 0, error) && worker_download(worker, fields, error);
}
