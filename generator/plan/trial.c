#include "generator/plan/trial.h"

#include "generator/base/parallel.h"
#include "kernels/solver/solver.h"

#include <stdlib.h>

#define WORST_OF_TOLERANCE 4 // a sample's error may be 10 times the tolerance, and few pilots miss the worst
#define WORST_OF_CLASS 0.67  // but each of a caller's samples must be within it, and may be unlike any pilot
#define USABLE_MEMORY 0.5

enum { CELLS_A_THREAD = 1 << 14 };

typedef struct {
    Trial *trial;
    const Pilots *pilots;
    PlanOptions options;
    Setup setup;
    int workers;
} Solving;

static bool solve_pilot(const Solving *job, Solver *solver, int pilot, Error *error) {
    const Problem *problem = &job->trial->problem;
    const RecipeBook *book = &job->pilots->items[pilot].book;
    void *memory = job->trial->solutions[pilot] = malloc(results_bytes(problem, ARRANGE_FIELDS, 1));
    if (!memory) return error_no_memory(error);
    if (!solver_run(solver, book, &(Results){ARRANGE_FIELDS, 1, memory}, 0, error)) return false;
    solution_mask((Solution){problem, memory}, book);
    stage_advance(job->options.stage, 1);
    return true;
}

static bool solve_share(void *context, int64_t worker, int member, Error *error) {
    (void)member;
    const Solving *job = context;
    Solver *solver = solver_create(&job->setup, job->options.stop, error);
    bool solved = solver != NULL;
    for (int pilot = (int)worker; solved && pilot < job->trial->count; pilot += job->workers)
        solved = solve_pilot(job, solver, pilot, error);
    solver_destroy(solver);
    return solved;
}

bool trial_solve(Trial *trial, const Problem *problem, const Pilots *pilots, PlanOptions options,
                 Error *error) {
    trial_free(trial);
    *trial = (Trial){distance_problem(problem, pilots->ensemble->problem.scheme),
                     (void **)calloc((size_t)pilots->count, sizeof(void *))};
    if (!trial->solutions) return error_no_memory(error);
    trial->count = pilots->count;
    Solving job = {trial, pilots, options, {trial->problem, .batch = 1}};
    Setup *setup = &job.setup;
    if (!cpu_backend()->list(&setup->device, 1, error)) return false;
    const Stepper *steppers[MAX_STEPPERS] = {0};
    setup->problem.engine = ENGINE_AUTO; // all steppers give the same bits
    setup_steppers(&setup->problem, &setup->device, steppers);
    setup->stepper = steppers[0];
    double bytes = (double)setup_bytes(setup) + (double)results_bytes(&trial->problem, ARRANGE_FIELDS, 1);
    double room = (double)setup->device.free_memory;
    if (bytes > room)
        return error_set(error, ERROR_RUN,
                         "one sample needs %s of memory to be planned, but the host has %s free; use a "
                         "smaller grid, or ask for more memory",
                         label_bytes(bytes).text, label_bytes(room).text);
    int threads = options.threads ? options.threads : setup->device.processors;
    job.workers = (int)fmax(1, fmin(min_int(threads, pilots->count), USABLE_MEMORY * room / bytes));
    setup->threads = (int)fmax(1, fmin(floor((double)threads / job.workers),
                                       (double)problem_solved_cells(problem) / CELLS_A_THREAD));
    stage_begin(options.stage, "making the plan", pilots->count);
    return parallel_for(job.workers, job.workers, solve_share, &job, error);
}

void trial_free(Trial *trial) {
    for (int p = 0; p < trial->count; p++) free(trial->solutions[p]);
    free((void *)trial->solutions);
    *trial = (Trial){0};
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
    errors.bound = errors.largest / (array_class_maps(pilots->arrays) ? WORST_OF_CLASS : WORST_OF_TOLERANCE);
    for (int split = SPLIT_COUNT - 1; split >= 0; split--) {
        double spread = sqrt(fmax(squares[split] - means[split] * means[split], 0));
        errors.bound =
            fmax(errors.bound, means[split] + sqrt(rarity[split]) *
                                                  (0.8 * means[split] + 0.7 * fmin(spread, means[split])));
        if (rarity[split] > 0) errors.mean = means[split];
    }
    return errors;
}
