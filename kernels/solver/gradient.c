// An adjoint's memory, which a solver takes only when it is first needed, and the way out for its gradients.
#include "kernels/solver/gradient.h"

#include "kernels/adjoint/adjoint.h"
#include "kernels/solver/state.h"

struct Gradient {
    Pullback pullback;
    Adjoint steps; // for METHOD_STEPS
    void *memory;
    size_t bytes;
    void *tape; // that the next forward run fills
};

static bool takes_steps(const Problem *problem) {
    return problem->plan.method == METHOD_STEPS;
}

const char *problem_gradient_refusal(const Problem *problem, unsigned wanted) {
    const struct AdjointRules *rules = problem->equation->stepping->adjoint;
    if (takes_steps(problem) && !rules) return "the steps of this equation";
    if (takes_steps(problem)) return rules->refusal ? rules->refusal(problem, wanted) : NULL;
    if (wanted & WANTS_MATERIALS) return "a material of exact labels";
    return problem_has_side(problem, SIDE_FIXED) ? "a fixed side" : NULL;
}

// ---- Memory

static size_t lay_out(Solver *solver, void *memory) {
    struct Gradient *gradient = solver->gradient;
    const Problem *problem = &solver->setup.problem;
    Arena arena = {memory, 0, number_type_size(problem->plan.precision), solver->setup.batch};
    pullback_lay_out(&gradient->pullback, &arena);
    if (takes_steps(problem))
        adjoint_lay_out(&gradient->steps, (Steps *)solver->state, &gradient->pullback, &arena);
    else
        modes_adjoint_lay_out(&gradient->pullback, &arena);
    return arena.used;
}

// False on failure, which stays in the queue.
static bool prepare(Solver *solver, unsigned wanted) {
    Queue *queue = &solver->queue;
    const Problem *problem = &solver->setup.problem;
    if (solver->gradient && solver->gradient->pullback.wanted == wanted) return !queue_halted(queue);
    const char *refusal = problem_gradient_refusal(problem, wanted);
    if (refusal) return error_set(&queue->error, ERROR_RUN, "this plan has no gradient through %s", refusal);
    if (!solver->gradient) solver->gradient = queue_take(queue, NULL, HOST_MEMORY, sizeof *solver->gradient);
    struct Gradient *gradient = solver->gradient;
    if (!gradient) return false;
    queue_release(queue, &gradient->pullback.tables);
    memset(gradient, 0, sizeof *gradient);
    gradient->pullback =
        (Pullback){&solver->workspace.simulation, wanted, solver->averaged.first ? &solver->averaging : NULL,
                   &solver->averaging_scratch};
    gradient->bytes = lay_out(solver, NULL);
    gradient->memory = queue_take(queue, &gradient->pullback.tables, DEVICE_MEMORY, gradient->bytes);
    if (!gradient->memory) return false;
    queue_clear(queue, gradient->memory, gradient->bytes);
    lay_out(solver, gradient->memory);
    if (takes_steps(problem)) adjoint_open(&gradient->steps);
    return !queue_halted(queue);
}

// ---- A forward run's tape

size_t solver_tape_bytes(Solver *solver, unsigned wanted, int samples) {
    const Problem *problem = &solver->setup.problem;
    if (!takes_steps(problem) || !prepare(solver, wanted)) return 0;
    return adjoint_tape_bytes(&solver->gradient->steps,
                              (int64_t)samples * field_components(problem, 0) * problem_runs(problem));
}

void solver_take_tape(Solver *solver, void *tape) {
    if (solver->gradient) solver->gradient->tape = tape;
}

void gradient_begin_pass(Solver *solver, Pass pass) {
    if (solver->gradient && solver->gradient->tape)
        adjoint_begin_tape(&solver->gradient->steps, pass, solver->gradient->tape);
}

void gradient_end_pass(Solver *solver, Pass pass) {
    if (!solver->gradient || !solver->gradient->tape) return;
    adjoint_end_tape(&solver->gradient->steps);
    if (pass.first_shot + pass.shots == problem_runs(&solver->setup.problem)) solver->gradient->tape = NULL;
}

// ---- The gradients

static void store_gradients(Solver *solver, const GradientJob *job) {
    const Pullback *pullback = &solver->gradient->pullback;
    const Problem *problem = &solver->setup.problem;
    CellBox on = on_grid(pullback->simulation);
    Gradients all = {.has_fronts =
                         problem->starts_moving && !problem->is_motion_given && !problem_is_vector(problem)};
    memcpy(all.maps, pullback->maps, sizeof all.maps);
    memcpy(all.motion, pullback->motion, sizeof all.motion);
    if (job->wanted & WANTS_MATERIALS) extent_run(on, chain_materials_operation, &all);
    for (int n = 0; n < MAX_GIVEN; n++)
        if (job->targets[n].memory)
            RUN_ON(on, store_gradient, n < GIVEN_VELOCITY ? all.maps[n] : all.motion[n - GIVEN_VELOCITY],
                   job->targets[n], on.rows.size[1], on.cells, 1, solver->device_flags);
    queue_download(&solver->queue, solver->flags, solver->device_flags,
                   sizeof(StoreFlags) * (size_t)on.rows.samples);
}

bool solver_gradient(Solver *solver, const RecipeBook *book, const GradientJob *job, Error *error) {
    Queue *queue = &solver->queue;
    if (prepare(solver, job->wanted)) solver_load(solver, book);
    if (queue_halted(queue)) return queue_finish(queue, error);
    struct Gradient *gradient = solver->gradient;
    queue_clear(queue, gradient->memory, gradient->bytes);
    pullback_begin(&gradient->pullback, job->cotangents, job->cotangent_count);
    if (takes_steps(&solver->setup.problem))
        adjoint_run(&gradient->steps, job->tape, job->budget);
    else
        modes_adjoint_run(&gradient->pullback, (Modes *)solver->state);
    store_gradients(solver, job);
    return queue_finish(queue, error);
}

bool solver_gradients_are_finite(const Solver *solver) {
    for (int s = 0; s < solver->workspace.simulation.batch.samples; s++)
        if (solver->flags[s].not_finite) return false;
    return true;
}
