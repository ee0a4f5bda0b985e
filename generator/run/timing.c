#include "generator/run/timing.h"

#include "generator/base/clock.h"
#include "kernels/core/threads.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const Fleet *fleet;
    int number;
    Slot *slot;
    Results output;
    double deadline;
    int64_t batches;
    Error error;
} Runner;

static void run_batches(void *runners, int number) {
    Runner *runner = (Runner *)runners + number;
    const Fleet *fleet = runner->fleet;
    runner->batches = 0;
    do {
        int64_t first = (runner->batches++ * fleet->slot_count + runner->number) * fleet->batch;
        SampleRange range = {ensemble_first_split(fleet->ensemble), first, 1, fleet->batch};
        if (!slot_solve_into(runner->slot, range, &runner->output, 0, &runner->error)) break;
    } while (clock_now() < runner->deadline);
}

// Not parallel_for, which may run items one after another: a rate is only true if all slots run at once.
static bool run_round(const Fleet *fleet, Runner *runners, double seconds, double *samples, double *elapsed,
                      Error *error) {
    double began = clock_now();
    for (int s = 0; s < fleet->slot_count; s++) runners[s].deadline = began + seconds;
    ThreadGroup threads;
    bool ran = threads_start(&threads, fleet->slot_count, run_batches, runners) ||
               threads_fail(error, "use fewer --threads");
    threads_join(&threads);
    *samples = 0;
    for (int s = 0; s < fleet->slot_count; s++) {
        *samples += (double)runners[s].batches * fleet->batch;
        if (runners[s].error.kind) *error = runners[s].error;
        ran &= !runners[s].error.kind;
    }
    *elapsed = clock_now() - began;
    return ran;
}

static bool prepare(Runner *runner, Error *error) {
    const Fleet *fleet = runner->fleet;
    runner->slot = slot_create(fleet, runner->number, NULL, error);
    if (!runner->slot) return false;
    Queue *queue = slot_queue(runner->slot);
    size_t bytes = results_bytes(&fleet->ensemble->problem, ARRANGE_FIELDS, fleet->batch);
    runner->output = (Results){ARRANGE_FIELDS, fleet->batch, queue->device.backend->allocate(queue, bytes)};
    if (!runner->output.memory) *error = queue->error;
    return runner->output.memory != NULL;
}

bool fleet_time(const Fleet *fleet, double seconds, double *samples_per_second, Error *error) {
    Runner *runners = calloc((size_t)fleet->slot_count, sizeof *runners);
    if (!runners) return error_no_memory(error);
    bool timed = true;
    for (int s = 0; timed && s < fleet->slot_count; s++) {
        runners[s].fleet = fleet;
        runners[s].number = s;
        timed = prepare(&runners[s], error);
    }
    // The first round is a warm-up. It counts only if it is so long that cold caches make no difference.
    double samples = 0, elapsed = 0;
    timed = timed && run_round(fleet, runners, 0, &samples, &elapsed, error);
    if (timed && elapsed < fmax(2 * seconds, 1))
        timed = run_round(fleet, runners, seconds, &samples, &elapsed, error);
    if (timed) *samples_per_second = samples / elapsed;
    for (int s = 0; s < fleet->slot_count; s++) {
        const Device *device = &fleet->setups[s % fleet->device_count].device;
        slot_destroy(runners[s].slot);
        if (runners[s].output.memory) device->backend->release(device, runners[s].output.memory);
    }
    free(runners);
    return timed;
}
