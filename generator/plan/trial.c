#include "generator/plan/trial.h"

#include "generator/run/cost.h"
#include "generator/run/executor.h"
#include "kernels/steps/mesh.h"

#include <stdlib.h>
#include <string.h>

// A sample's error may be 10 times the tolerance, but the fewer the pilots, the farther they miss the worst.
#define WORST_OF_FEW 3
#define WORST_OF_MANY 6
#define WORST_OF_CLASS 0.67 // each of a caller's samples must be within it, and may be unlike any pilot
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
    const Pilot *pilots = job->pilots->items + job->trial->count + first;
    Solved *solved = job->trial->pilots + job->trial->count + first;
    recipe_book_clear(&worker->book);
    for (int p = 0; p < count; p++) {
        if (!solved[p].memory) solved[p].memory = malloc(results_bytes(problem, ARRANGE_FIELDS, 1));
        if (!solved[p].memory || !recipe_book_append(&worker->book, &pilots[p].book))
            return error_no_memory(error);
    }
    bool is_in_place = count == 1 && job->hardware.setups[0].device.backend->is_host;
    const void *fields[MAX_OUTPUTS];
    if (!worker_run(worker, is_in_place ? &(Results){ARRANGE_FIELDS, 1, solved->memory} : NULL, 0, error) ||
        (!is_in_place && !worker_download(worker, fields, error)))
        return false;
    for (int p = 0; p < count; p++) {
        if (solver_fault(worker->solver, p).kind == FAULT_RINGING)
            return error_set(error, ERROR_USAGE, "a trial sample does not ring down: " RINGING_REMEDY);
        solved[p].duration = solver_duration(worker->solver, p);
        if (!is_in_place) copy_solution(problem, fields, p, solved[p].memory);
        solution_mask((Solution){problem, solved[p].memory}, &pilots[p].book);
    }
    stage_advance(job->stage, count);
    return true;
}

static bool solve_on(Solving *solving, const HardwareOptions *wanted, const int *stop, Error *error) {
    Hardware *hardware = &solving->hardware;
    if (!hardware_choose(hardware, &solving->ensemble, wanted, error)) return false;
    Executor *executor = executor_create(hardware, hardware->worker_count, stop, error);
    if (!executor) return false;
    stage_begin(solving->stage, "making the plan", wanted->samples);
    Job job = {solve_pilots, solving, wanted->samples, hardware->batch};
    executor_submit(executor, &job);
    bool solved = executor_wait(executor, &job, -1) && job_succeeded(&job, error);
    executor_destroy(executor);
    return solved;
}

static bool wants_gpu(const Problem *problem, const HardwareOptions *wanted) {
    const char *forced = getenv("WAVEGEN_PILOTS");
    Device devices[MAX_DEVICES];
    Error ignored;
    return wanted->device &&
           (forced ? strcmp(forced, "gpu") == 0
                   : cost_seconds(problem, wanted->samples, wanted->threads, 0) > WORTH_A_GPU) &&
           devices_select(wanted->device, devices, &ignored) && !devices[0].backend->is_host;
}

// All devices and steppers give the same bits, so the choice changes only the time. A GPU takes the pilots as
// one batch. If it fails, the CPU solves them, and the run itself reports what is wrong with the GPU.
bool trial_solve(Trial *trial, const Pilots *pilots, int count, PlanOptions options, Error *error) {
    if (count <= trial->count) return true;
    if (!trial->pilots) {
        trial->pilots = calloc((size_t)pilots->count, sizeof *trial->pilots);
        if (!trial->pilots) return error_no_memory(error);
        trial->room = pilots->count;
    }
    Solving solving = {trial, pilots, options.stage, *pilots->ensemble};
    solving.ensemble.problem = trial->problem;
    Device host;
    Error ignored;
    if (!cpu_backend()->list(&host, 1, error)) return false;
    HardwareOptions wanted = {options.device, .threads = options.threads ? options.threads : host.processors,
                              .streams = 1, .samples = count - trial->count, .memory = options.memory};
    if (!wants_gpu(&trial->problem, &wanted) || !solve_on(&solving, &wanted, options.stop, &ignored)) {
        solving.ensemble.problem.engine = ENGINE_AUTO;
        wanted.device = "cpu";
        wanted.memory = USABLE_MEMORY * (double)host.free_memory; // the solutions need the rest
        if (!solve_on(&solving, &wanted, options.stop, error)) return false;
    }
    trial->count = count;
    return true;
}

void trial_clear(Trial *trial) {
    for (int p = 0; p < trial->room; p++) free(trial->pilots[p].memory);
    free(trial->pilots);
    trial->pilots = NULL;
    trial->room = trial->count = 0;
}

void trial_begin(Trial *trial, const Problem *problem, const Pilots *pilots) {
    trial_clear(trial);
    trial->problem = distance_problem(problem, pilots->ensemble->problem.scheme);
}

// A start that lies across a corner of an obstacle, or of a jump in density, has an error that hardly falls
// once the mesh is finer than the grid. A class's worst pilot then stays beyond any mesh's reach, so the
// class is judged as a dataset is.
static double worst_allowed(const Problem *problem, const Pilots *pilots) {
    bool has_stalled = mesh_follows_jumps(problem) && !problem->shots &&
                       problem->plan.cells[0] >= STALLED_RATIO * problem->shape[0];
    if (array_class_maps(pilots->arrays) && !has_stalled) return WORST_OF_CLASS;
    return fmin(fmax(pilots->count / 8.0, WORST_OF_FEW), WORST_OF_MANY);
}

// Sums over the pilots of one split, with their weights.
typedef struct {
    double weights, errors, squares; // sums over the pilots that are compared
    double rarity;                   // of all: one over their number, if they weigh alike
} SplitSums;

// What the dataset's mean may exceed the pilots' by. The first term is the standard error, and more, since a
// few pilots may agree by chance. The second is for skew: where errors differ widely, a few samples hold most
// of their sum, and few pilots usually miss those. A survey's error is a sum over shots, and is less skewed.
static double margin_of(const Problem *problem, double mean, double spread, double rarity) {
    double skew = problem->shots ? 0 : 3 * rarity * fmin(2 * spread, mean);
    return sqrt(rarity) * (0.8 * mean + 0.7 * fmin(spread, mean)) + skew;
}

Errors trial_errors(const Trial *trial, const Trial *truth, const Pilots *pilots, int count, double gain) {
    SplitSums sums[SPLIT_COUNT] = {0};
    Errors errors = {0};
    for (int p = 0; p < pilots->count; p++) {
        double distance = 0;
        if (p < count)
            distance = gain * solution_distance((Solution){&trial->problem, trial->pilots[p].memory},
                                                (Solution){&truth->problem, truth->pilots[p].memory},
                                                &pilots->items[p].book);
        if (isinf(distance)) return (Errors){INFINITY, INFINITY, INFINITY};
        if (distance > errors.largest) errors.largest = distance, errors.worst = p;
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            double weight = pilot_weight(pilots, p, split);
            sums[split].weights += p < count ? weight : 0;
            sums[split].errors += weight * distance;
            sums[split].squares += weight * distance * distance;
            sums[split].rarity += weight * weight;
        }
    }
    errors.bound = errors.largest / worst_allowed(&trial->problem, pilots);
    for (int split = SPLIT_COUNT - 1; split >= 0; split--) {
        SplitSums own = sums[split];
        if (own.weights == 0) continue;
        double mean = errors.mean = own.errors / own.weights;
        double spread = sqrt(fmax(own.squares / own.weights - mean * mean, 0));
        errors.bound = fmax(errors.bound, mean + margin_of(&trial->problem, mean, spread, own.rarity));
    }
    return errors;
}
