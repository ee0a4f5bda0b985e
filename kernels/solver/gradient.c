// The transpose of storing.c, and an adjoint's memory, which a solver takes only when it is first needed.
#include "kernels/solver/gradient.h"

#include "kernels/adjoint/adjoint.h"
#include "kernels/adjoint/modes.h"
#include "kernels/adjoint/operations.def"
#include "kernels/solver/state.h"

#include <stdlib.h>

struct Gradient {
    Pullback pullback;
    Adjoint steps; // one of these two serves
    ModesAdjoint modes;
    void *memory;
    size_t cleared;         // the bytes at its beginning that hold the gradients
    View stored, cotangent; // the same on the stored grid and on the configured one
    Transform unaveraging;
    Tables tables;

    void *tape;
    const GradientJob *job;
    Output outputs[MAX_OUTPUTS];
    int output_count;
};

static bool takes_steps(const Problem *problem) {
    return problem->plan.method == METHOD_STEPS;
}

const char *problem_gradient_obstacle(const Problem *problem, unsigned wanted) {
    const struct AdjointRules *rules = problem->equation->stepping->adjoint;
    if (takes_steps(problem)) return rules ? rules->obstacle(problem, wanted) : "the steps of this equation";
    if (wanted & WANTS_MATERIALS) return "a material of exact labels";
    return problem_has_side(problem, SIDE_FIXED) ? "a fixed side" : NULL;
}

// ---- Cotangents

static Simulation *simulation_of(Solver *solver) {
    return &solver->workspace.simulation;
}

static void clear(Solver *solver, View view, int count) {
    size_t size = number_type_size(solver->setup.problem.plan.precision);
    if (!queue_halted(&solver->queue))
        solver->queue.device.backend->clear(&solver->queue, view.first,
                                            (size_t)(count * view.sample_stride) * size);
}

// Adds one component of an output's cotangents, from the row of their first axes at which the target begins.
static void add_cotangents(Solver *solver, Cotangent wanted, int64_t skipped, Rows rows, int cells,
                           View target) {
    const GradientJob *job = solver->gradient->job;
    const Output *output = &solver->gradient->outputs[wanted.output];
    bool is_whole = !output_is_on_grid(output);
    for (const Cotangent *given = job->cotangents; given < job->cotangents + job->cotangent_count; given++) {
        int frame = wanted.first_frame - given->first_frame, step = is_whole ? output->interleaved : 1;
        if (given->output != wanted.output ||
            !(is_whole || (given->component == wanted.component && frame >= 0 && frame < given->frames)))
            continue;
        GivenArray values = {given->values.first, given->values.type, .sample_stride = 1};
        values = given_from_sample(values, is_whole ? skipped * step + wanted.component
                                                    : frame * given->frame_stride);
        RUN(simulation_of(solver), add_cotangent, rows, target, (void *)values.first, values.type,
            given->values.sample_stride, rows.size[1], cells, step);
    }
}

// -1 if there is no such output.
static int find_output(const struct Gradient *gradient, OutputSource source, int index) {
    for (int o = 0; o < gradient->output_count; o++)
        if (gradient->outputs[o].source == source && gradient->outputs[o].index == index) return o;
    return -1;
}

// `place` is the frame, or a spectrum's place among those of all shots.
static View cotangent_of(Solver *solver, OutputSource source, int index, int component, int place) {
    struct Gradient *gradient = solver->gradient;
    const Batch *batch = &simulation_of(solver)->batch;
    Cotangent wanted = {find_output(gradient, source, index), component, place};
    clear(solver, gradient->stored, batch->samples);
    if (wanted.output >= 0)
        add_cotangents(solver, wanted, place * problem_stored_cells(&solver->setup.problem),
                       batch_rows(batch, OVER_STORED), last_axis(batch)->stored, gradient->stored);
    if (!solver->averaged.first) return gradient->stored;
    return transform_view(simulation_of(solver), &gradient->unaveraging, &solver->averaging_scratch,
                          gradient->stored, gradient->cotangent);
}

static View frame_cotangent(void *context, int frame, int field, int component) {
    return cotangent_of(context, FROM_FIELD, field, component, frame);
}

static View spectrum_cotangent(void *context, int shot, int frequency, int part) {
    Solver *solver = context;
    return cotangent_of(solver, FROM_SPECTRUM, 0, part,
                        shot * solver->setup.problem.frequency_count + frequency);
}

static void traces_cotangent(void *context, Pass pass, int component, View target) {
    Solver *solver = context;
    Cotangent wanted = {find_output(solver->gradient, FROM_RECEIVERS, 0), component};
    int rows = solver->gradient->outputs[wanted.output].shape[1], receivers = solver->setup.problem.receivers;
    add_cotangents(solver, wanted, (int64_t)pass.first_shot * rows * receivers,
                   (Rows){simulation_of(solver)->batch.samples, {pass.shots, rows}}, receivers, target);
}

// Notes which frames and traces have cotangents. Those of the inputs themselves go straight to the gradients.
static void take_cotangents(Solver *solver) {
    struct Gradient *gradient = solver->gradient;
    Pullback *pullback = &gradient->pullback;
    const GradientJob *job = gradient->job;
    const Problem *problem = &solver->setup.problem;
    bool has_inputs = false;
    pullback->first_frame = problem->frames;
    pullback->has_traces = pullback->has_spectrum = false;
    for (const Cotangent *given = job->cotangents; given < job->cotangents + job->cotangent_count; given++) {
        const Output *output = &gradient->outputs[given->output];
        pullback->has_traces |= output->source == FROM_RECEIVERS;
        pullback->has_spectrum |= output->source == FROM_SPECTRUM;
        has_inputs |= output_is_on_grid(output) && given->first_frame == 0;
        if (output->source == FROM_FIELD && given->first_frame + given->frames > 1)
            pullback->first_frame = min_int(pullback->first_frame, max_int(given->first_frame, 1));
    }
    for (MapNumber m = 0; has_inputs && m < equation_maps(problem->equation); m++)
        gradient_add(simulation_of(solver), pullback->maps[m], 1,
                     cotangent_of(solver, m ? FROM_MATERIAL : FROM_FIELD, m, 0, 0));
    for (int a = 0; has_inputs && pullback->motion[0].first && a < problem->dims; a++)
        gradient_add(simulation_of(solver), pullback->motion[a], 1,
                     cotangent_of(solver, FROM_FIELD, !problem_is_vector(problem), a, 0));
}

// ---- Memory

static size_t lay_out(Solver *solver, void *memory) {
    struct Gradient *gradient = solver->gradient;
    const Problem *problem = &solver->setup.problem;
    const Grid *grid = &simulation_of(solver)->batch.grid;
    Arena arena = {memory, 0, number_type_size(problem->plan.precision), solver->setup.batch};
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++)
        gradient->pullback.maps[m] = arena_field(&arena, grid, true);
    for (int a = 0; simulation_of(solver)->batch.motion[0].first && a < problem->dims; a++)
        gradient->pullback.motion[a] = arena_field(&arena, grid, true);
    gradient->cleared = arena.used;
    gradient->stored = arena_field(&arena, grid, true);
    if (solver->averaged.first) gradient->cotangent = arena_field(&arena, grid, true);
    if (takes_steps(problem))
        adjoint_lay_out(&gradient->steps, (Steps *)solver->state, &gradient->pullback, &arena);
    else
        modes_adjoint_lay_out(&gradient->modes, (Modes *)solver->state, &arena);
    return arena.used;
}

void gradient_close(Solver *solver) {
    struct Gradient *gradient = solver->gradient;
    const Device *device = &solver->queue.device;
    if (!gradient) return;
    if (gradient->steps.steps) adjoint_close(&gradient->steps);
    tables_release(&gradient->tables);
    if (gradient->memory) device->backend->release(device, gradient->memory);
    free(gradient);
    solver->gradient = NULL;
}

// False on failure, which stays in the queue.
static bool prepare(Solver *solver, unsigned wanted) {
    Queue *queue = &solver->queue;
    const Problem *problem = &solver->setup.problem;
    if (solver->gradient && solver->gradient->pullback.wanted == wanted) return !queue_halted(queue);
    const char *obstacle = problem_gradient_obstacle(problem, wanted);
    if (obstacle)
        return error_set(&queue->error, ERROR_RUN, "this plan has no gradient through %s", obstacle);
    gradient_close(solver);
    struct Gradient *gradient = solver->gradient = queue_calloc(queue, 0, sizeof *gradient);
    if (!gradient) return false;
    gradient->pullback =
        (Pullback){wanted, .context = solver, frame_cotangent, spectrum_cotangent, traces_cotangent};
    gradient->tables = (Tables){queue, problem->plan.precision};
    gradient->output_count = output_list(problem, gradient->outputs);
    size_t bytes = lay_out(solver, NULL);
    gradient->memory = queue->device.backend->allocate(queue, bytes);
    if (!gradient->memory) return false;
    queue->device.backend->clear(queue, gradient->memory, bytes);
    lay_out(solver, gradient->memory);
    if (solver->averaged.first)
        gradient->unaveraging = transform_transposed(&gradient->tables, &solver->averaging);
    if (takes_steps(problem))
        adjoint_open(&gradient->steps);
    else
        modes_adjoint_open(&gradient->modes, &gradient->tables);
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

static void run_adjoint(Solver *solver) {
    struct Gradient *gradient = solver->gradient;
    Queue *queue = &solver->queue;
    size_t bytes =
        adjoint_working_bytes(&gradient->steps, gradient->job->tape != NULL, gradient->job->budget);
    void *memory = bytes ? queue->device.backend->allocate(queue, bytes) : NULL;
    if (!queue_halted(queue)) adjoint_run(&gradient->steps, gradient->job->tape, memory, bytes);
    (void)queue->device.backend->finish(queue); // a failure stays in the queue
    if (memory) queue->device.backend->release(&queue->device, memory);
}

static void store_gradients(Solver *solver) {
    const Pullback *pullback = &solver->gradient->pullback;
    const GradientJob *job = solver->gradient->job;
    const Problem *problem = &solver->setup.problem;
    Simulation *simulation = simulation_of(solver);
    Rows rows = batch_rows(&simulation->batch, OVER_DOMAIN);
    Gradients all = {.has_fronts =
                         problem->starts_moving && !problem->is_motion_given && !problem_is_vector(problem)};
    memcpy(all.maps, pullback->maps, sizeof all.maps);
    memcpy(all.motion, pullback->motion, sizeof all.motion);
    if (job->wanted & WANTS_MATERIALS) simulation_run(simulation, chain_materials_operation, rows, &all);
    for (int n = 0; n < MAX_GIVEN; n++)
        if (job->targets[n].first)
            RUN(simulation, store_gradient, rows,
                n < GIVEN_VELOCITY ? all.maps[n] : all.motion[n - GIVEN_VELOCITY], job->targets[n].first,
                job->dtype == FLOAT64 ? GIVEN_FLOAT64 : GIVEN_FLOAT32, job->targets[n].sample_stride,
                rows.size[1], last_axis(&simulation->batch)->size, 1, solver->device_flags);
    if (!queue_halted(&solver->queue))
        solver->queue.device.backend->download(&solver->queue, solver->flags, solver->device_flags,
                                               sizeof(StoreFlags) * (size_t)rows.samples);
}

bool solver_gradient(Solver *solver, const RecipeBook *book, const GradientJob *job, Error *error) {
    Queue *queue = &solver->queue;
    if (prepare(solver, job->wanted)) solver_load(solver, book);
    if (queue_halted(queue)) return queue_finish(queue, error);
    struct Gradient *gradient = solver->gradient;
    gradient->job = job;
    queue->device.backend->clear(queue, gradient->memory, gradient->cleared);
    take_cotangents(solver);
    if (takes_steps(&solver->setup.problem))
        run_adjoint(solver);
    else
        modes_adjoint_run(&gradient->modes, &gradient->pullback);
    store_gradients(solver);
    return queue_finish(queue, error);
}

bool solver_gradients_are_finite(const Solver *solver) {
    for (int s = 0; s < solver->workspace.simulation.batch.samples; s++)
        if (solver->flags[s].not_finite) return false;
    return true;
}
