#include "kernels/equations/advection/operations.def"
#include "kernels/equations/description.h"
#include "kernels/steps/steps.h"

static Stability stability(const Problem *problem, const Bounds *bounds) {
    const Range *flow = bounds->scalars[SCALAR_FLOW];
    double speed = 0;
    for (int a = 0; a < problem->dims; a++)
        speed += fmax(fabs(flow[a].low), fabs(flow[a].high)) * (problem->spacing[0] / problem->spacing[a]);
    return (Stability){speed / problem->spacing[0], 1};
}

static void leap(Simulation *simulation, const Wave *wave, double share) {
    RUN(simulation, advect, mesh_rows(&wave->mesh, wave->runs, -1), *wave,
        share * simulation->problem->plan.dt / wave->mesh.unit);
}

// With half a leap backward before it, the first leap is a forward Euler step.
static void start(Steps *steps) {
    steps_take_start(steps);
    array_copy(on_samples(steps), steps->wave.before, steps->wave.now);
    leap(steps->simulation, &steps->wave, -0.5);
}

static void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    for (; steps > 0 && !queue_halted(simulation->queue); steps--) {
        leap(simulation, wave, 1);
        wave_swap(wave);
    }
}

const Equation advection_equation = {
    .name = "advection",
    .fields = {{"concentration", AT_CELLS}},
    .scalars = {[SCALAR_FLOW] = {"velocity", {"velocity_x", "velocity_y", "velocity_z"}}},
    .sides = 1U << SIDE_PERIODIC,
    .schemes = 1U << SCHEME_LEAPFROG | 1U << SCHEME_EXACT,
    .stability = stability,
    .evolve = &advection_modes_operation,
    .stepping = &(const struct StepRules){.stepper = &(const Stepper){"plain", advance}, .start = start},
};

const EquationDescription advection_type = {
    .equation = &advection_equation,
    .subject = "advection",
    .phrase = "advection",
    .formula = "∂f/∂t = −u·∇f",
    .motion = MOTION_DRIFT,
    .scalars[SCALAR_FLOW] = {{"velocity",
                              "Advection: the flow, drawn for each sample. By default 1 along x."},
                             "velocity",
                             "u",
                             true},
};
