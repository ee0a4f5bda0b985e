#include "generator/plan/trial.h"

#include "generator/run/cost.h"
#include "generator/run/executor.h"
#include "kernels/steps/mesh.h"

#include <stdlib.h>
#include <string.h>

#define WORST_OF_TOLERANCE 4 // a sample's error may be 10 times the tolerance, and few pilots miss the worst
#define WORST_OF_CLASS 0.67  // but each of a caller's samples must be within it, and may be unlike any pilot
#define STALLED_RATIO 2
#define USABLE_MEMORY 0.5
#define WORTH_A_GPU 0.2 // seconds on the CPU; a GPU needs a while to check its kernel and to get its memory

typedef struct {
    Trial *trial;
    const Pilots *pilots;
    Stage *stage;
    Ensemble ensemble; // a shallow copy, with the trial's problem
    Hardware hardware;
} Solving;

// Takes a pilot's solution out of the batch.
static void copy_solution(const Problem *problem, const void *const fields[MAX_OUTPUTS], int sample,
                          char *solution) {
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        memcpy(solution + results_block_offset(problem, ARRANGE_FIELDS, 1, o),
               (const char *)fields[o] + (size_t)sample * outputs[o].bytes, outputs[o].bytes);
}

static bool solve_pilots(void *context, Worker *worker, int64_t first, int count, Error *error) {
    const Solving *job = context;
    const Problem *problem = &job->trial->problem;
    const Pilot *pilots = job->pilots->items + first;
    void **solutions = job->trial->solutions + first;
    recipe_book_clear(&worker->book);
    for (int p = 0; p < count; p++) {
        if (!solutions[p]) solutions[p] = malloc(results_bytes(problem, ARRANGE_FIELDS, 1));
        if (!solutions[p] || !recipe_book_append(&worker->book, &pilots[p].book))
            return error_no_memory(error);
    }
    bool is_in_place = count == 1 && job->hardware.setups[0].device.backend->is_host;
    const void *fields[MAX_OUTPUTS];
    if (!worker_run(worker, is_in_place ? &(Results){ARRANGE_FIELDS, 1, solutions[0]} : NULL, 0, error) ||
        (!is_in_place && !worker_download(worker, fields, error)))
        return false;
    for (int p = 0; p < count; p++) {
        if (solver_fault(worker->solver, p).kind == FAULT_RINGING)
            return error_set(error, ERROR_USAGE, "a trial sample does not ring down: " RINGING_REMEDY);
        job->trial->durations[first + p] = solver_duration(worker->solver, p);
        if (!is_in_place) copy_solution(problem, fields, p, solutions[p]);
        solution_mask((Solution){problem, solutions[p]}, &pilots[p].book);
    }
    stage_advance(job->stage, count);
    return true;
}

static bool solve_on(Solving *solving, const HardwareOptions *wanted, const int *stop, Error *error) {
    Hardware *hardware = &solving->hardware;
    if (!hardware_choose(hardware, &solving->ensemble, wanted, error)) return false;
    Executor *executor = executor_create(hardware, hardware->worker_count, stop, error);
    if (!executor) return false;
    stage_begin(solving->stage, "making the plan", solving->trial->count);
    Job job = {solve_pilots, solving, solving->trial->count, hardware->batch};
    executor_submit(executor, &job);
    bool solved = executor_wait(executor, &job, -1) && job_succeeded(&job, error);
    executor_destroy(executor);
    return solved;
}

static bool wants_gpu(const Trial *trial, const char *device, int threads) {
    const char *forced = getenv("WAVEGEN_PILOTS");
    Device devices[MAX_DEVICES];
    Error ignored;
    return device &&
           (forced ? strcmp(forced, "gpu") == 0
                   : cost_seconds(&trial->problem, trial->count, threads, 0) > WORTH_A_GPU) &&
           devices_select(device, devices, &ignored) && !devices[0].backend->is_host;
}

// All devices and steppers give the same bits, so the choice changes only the time. A GPU takes the pilots as
// one batch. If it fails, the CPU solves them, and the run itself reports what is wrong with the GPU.
bool trial_solve(Trial *trial, const Problem *problem, const Pilots *pilots, PlanOptions options,
                 Error *error) {
    trial_free(trial);
    *trial = (Trial){distance_problem(problem, pilots->ensemble->problem.scheme),
                     (void **)calloc((size_t)pilots->count, sizeof(void *)),
                     .durations = calloc((size_t)pilots->count, sizeof(double))};
    if (!trial->solutions || !trial->durations) return error_no_memory(error);
    trial->count = pilots->count;
    Solving solving = {trial, pilots, options.stage, *pilots->ensemble};
    solving.ensemble.problem = trial->problem;
    Device host;
    Error ignored;
    if (!cpu_backend()->list(&host, 1, error)) return false;
    HardwareOptions wanted = {options.device, .threads = options.threads ? options.threads : host.processors,
                              .streams = 1, .samples = trial->count};
    if (wants_gpu(trial, options.device, wanted.threads) &&
        solve_on(&solving, &wanted, options.stop, &ignored))
        return true;
    solving.ensemble.problem.engine = ENGINE_AUTO;
    wanted.device = "cpu";
    wanted.memory = USABLE_MEMORY * (double)host.free_memory; // the solutions need the rest
    return solve_on(&solving, &wanted, options.stop, error);
}

void trial_free(Trial *trial) {
    for (int p = 0; p < trial->count; p++) free(trial->solutions[p]);
    free((void *)trial->solutions);
    free(trial->durations);
    *trial = (Trial){0};
}

// A start that lies across a corner of an obstacle, or of a jump in density, has an error that hardly falls
// once the mesh is finer than the grid. A class's worst pilot then stays beyond any mesh's reach, so the
// class is judged as a dataset is.
static double worst_allowed(const Problem *problem, ArrayClass arrays) {
    bool has_stalled = mesh_follows_jumps(problem) && !problem->shots &&
                       problem->plan.cells[0] >= STALLED_RATIO * problem->shape[0];
    return array_class_maps(arrays) && !has_stalled ? WORST_OF_CLASS : WORST_OF_TOLERANCE;
}

// The margin is the mean's standard error, and more, since a few pilots may agree by chance.
Errors trial_errors(const Trial *trial, const Trial *truth, const Pilots *pilots, double gain) {
    double means[SPLIT_COUNT] = {0}, squares[SPLIT_COUNT] = {0}, rarity[SPLIT_COUNT] = {0};
    Errors errors = {0};
    for (int p = 0; p < trial->count; p++) {
        double distance = gain * solution_distance((Solution){&trial->problem, trial->solutions[p]},
                                                   (Solution){&truth->problem, truth->solutions[p]},
                                                   &pilots->items[p].book);
        if (isinf(distance)) return (Errors){INFINITY, INFINITY, INFINITY};
        errors.largest = fmax(errors.largest, distance);
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            double weight = pilot_weight(pilots, p, split);
            means[split] += weight * distance;
            squares[split] += weight * distance * distance;
            rarity[split] += weight * weight; // one over the number of pilots, if they weigh alike
        }
    }
    errors.bound = errors.largest / worst_allowed(&trial->problem, pilots->arrays);
    for (int split = SPLIT_COUNT - 1; split >= 0; split--) {
        double spread = sqrt(fmax(squares[split] - means[split] * means[split], 0));
        errors.bound =
            fmax(errors.bound, means[split] + sqrt(rarity[split]) *
                                                  (0.8 * means[split] + 0.7 * fmin(spread, means[split])));
        if (rarity[split] > 0) errors.mean = means[split];
    }
    return errors;
}
